-- name: views_reading
-- The views that read these columns of a table, and the views on those, innermost first,
-- each with the statements that drop it and recreate it as it was. With NULL for the columns, $1 is itself the first view.
WITH RECURSIVE reader AS (
    SELECT rule.ev_class AS oid, 1 AS depth
    FROM pg_depend AS link
    JOIN pg_rewrite AS rule ON link.classid = 'pg_rewrite'::regclass AND rule.oid = link.objid
    JOIN pg_attribute AS col ON col.attrelid = link.refobjid AND col.attnum = link.refobjsubid
    WHERE link.refobjid = $1::text::regclass AND col.attname = ANY($2::text[])
    UNION
    SELECT $1::text::regclass::oid, 1 WHERE $2::text[] IS NULL
    UNION
    SELECT rule.ev_class, reader.depth + 1
    FROM reader
    JOIN pg_depend AS link ON link.refobjid = reader.oid AND link.classid = 'pg_rewrite'::regclass
    JOIN pg_rewrite AS rule ON rule.oid = link.objid AND rule.ev_class <> reader.oid
), view AS (
    SELECT class.*, depth, format('%s.%I', relnamespace::regnamespace, relname) AS name,
           CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'VIEW' END AS kind
    FROM (SELECT oid, max(depth) AS depth FROM reader GROUP BY oid) AS deepest
    JOIN pg_class AS class USING (oid)
    WHERE relkind IN ('v', 'm')
)
SELECT name, format('DROP %s %s', kind, name) AS drop,
    ARRAY[
        format('CREATE %s %s %s AS %s %s', kind, name, 'WITH (' || array_to_string(reloptions, ', ') || ')',
               rtrim(pg_get_viewdef(oid), ';'), CASE relkind WHEN 'm' THEN 'WITH NO DATA' END),
        format('ALTER %s %s OWNER TO %s', kind, name, relowner::regrole),
        format('COMMENT ON %s %s IS %L', kind, name, obj_description(oid, 'pg_class'))
    ]
    || ARRAY(
        SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, name,
                      CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                      CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM (
            SELECT relacl, NULL
            UNION ALL SELECT attacl, format('(%I)', attname) FROM pg_attribute WHERE attrelid = view.oid
        ) AS granted (acl, columns), aclexplode(acl)
    )
    || ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = view.oid)
    || ARRAY(SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = view.oid) AS recreate
FROM view
ORDER BY depth

-- name: unfilled_views
-- Nobody else's materialized view can be both unfilled and locked by this transaction.
SELECT oid::regclass::text AS name FROM pg_class
WHERE relkind = 'm' AND NOT relispopulated
  AND oid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid() AND mode = 'AccessExclusiveLock')
ORDER BY oid
