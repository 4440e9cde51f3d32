-- name: statements
-- The COMMENT statements that the table or view $1 needs. Postgres quotes the texts, as COMMENT takes no parameters.
SELECT
    CASE
        WHEN attnum IS NOT NULL THEN format('COMMENT ON COLUMN %s.%I IS %L', class.oid::regclass, name, new_text)
        WHEN relkind = 'v' THEN format('COMMENT ON VIEW %s IS %L', class.oid::regclass, new_text)
        ELSE format('COMMENT ON TABLE %s IS %L', class.oid::regclass, new_text)
    END
FROM pg_class AS class
CROSS JOIN unnest($2::text[], $3::text[], $4::text[]) AS described (name, old_text, new_text)
LEFT JOIN pg_attribute ON attrelid = class.oid AND attname = name
LEFT JOIN pg_description
    ON classoid = 'pg_class'::regclass AND objoid = class.oid AND objsubid = coalesce(attnum, 0)
WHERE class.oid = $1::text::regclass AND (name = '' OR attnum IS NOT NULL)
  AND description IS DISTINCT FROM new_text AND (description IS NULL OR old_text IS DISTINCT FROM new_text)
