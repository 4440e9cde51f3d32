-- name: state
-- What has the name $2 in the schema $1, where $3 marks Cubemill's own views. It needs no right to the schema.
-- The mark is sought in the query's stored form, as `pg_get_viewdef` would wait for a table that is being altered.
-- A type's name is not free for a view either, but for that of an array, which Postgres moves out of the way.
SELECT
    CASE
        WHEN class.relkind = 'v' AND pg_has_role(class.relowner, 'USAGE') AND has_schema_privilege(schema.oid, 'USAGE')
             AND EXISTS (SELECT FROM pg_rewrite WHERE ev_class = class.oid AND strpos(ev_action::text, $3) > 0)
            THEN 'cubemill'
        WHEN class.oid IS NOT NULL THEN 'other'
        WHEN EXISTS (SELECT FROM pg_type WHERE typnamespace = schema.oid AND typname = $2 AND typelem = 0) THEN 'other'
    END AS holder,
    schema.oid IS NOT NULL AS has_schema,
    coalesce(
        has_schema_privilege(schema.oid, 'CREATE') AND has_schema_privilege(schema.oid, 'USAGE'),
        has_database_privilege(current_database(), 'CREATE')
    ) AS may_create
FROM (SELECT) AS always
LEFT JOIN pg_namespace AS schema ON schema.nspname = $1
LEFT JOIN pg_class AS class ON class.relnamespace = schema.oid AND class.relname = $2

-- name: columns
SELECT attnum AS number, attname::text AS name,
       replace(format_type(atttypid, NULL), 'timestamp with time zone', 'timestamptz') AS type
FROM pg_attribute
WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
ORDER BY attnum

-- name: has_dependents
SELECT EXISTS (
    SELECT FROM pg_depend AS link
    LEFT JOIN pg_rewrite AS rule ON link.classid = 'pg_rewrite'::regclass AND rule.oid = link.objid
    WHERE link.refobjid = $1::text::regclass AND link.deptype = 'n' AND rule.ev_class IS DISTINCT FROM link.refobjid
)
