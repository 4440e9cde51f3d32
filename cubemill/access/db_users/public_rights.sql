-- name: is_only_user_of_server
-- Whether we are a superuser, and the only other logins are superusers and those that we have made.
SELECT current_setting('is_superuser')::boolean AND NOT EXISTS (
    SELECT FROM pg_roles
    WHERE rolcanlogin AND NOT rolsuper AND rolname NOT IN (SELECT name FROM cubemill.db_users)
)

-- name: revoke_defaults
-- The statements that end the default rights with which the role $1 could fill the disk, or hold up Cubemill's work.
-- Cubemill's own role needs some of them, so it is granted those by name.
WITH harmful (rights, object) AS (
    SELECT 'TEMP', format('DATABASE %I', current_database())
    WHERE has_database_privilege($1, current_database(), 'TEMP')
    UNION ALL
    SELECT 'EXECUTE', 'FUNCTION ' || string_agg(oid::regprocedure::text, ', ' ORDER BY proname, oid)
    FROM pg_proc
    WHERE pronamespace = 'pg_catalog'::regnamespace AND has_function_privilege($1, oid, 'EXECUTE')
      AND proname ~ '^(lo_creat|lo_from_bytea|pg_logical_emit_message|pg_(try_)?advisory_(xact_)?lock)'
    HAVING count(*) > 0
)
SELECT format('REVOKE %s ON %s FROM PUBLIC', rights, object) FROM harmful
UNION ALL
SELECT format('GRANT %s ON %s TO %I', rights, object, current_user) FROM harmful
WHERE NOT current_setting('is_superuser')::boolean

-- name: revoke_unsafe
-- The statements that stop the role $1 from changing anything that lasts, and from reading Cubemill's tables.
SELECT format('REVOKE CREATE ON DATABASE %I FROM PUBLIC', current_database())
WHERE has_database_privilege($1, current_database(), 'CREATE')
UNION ALL
SELECT format('REVOKE CREATE ON SCHEMA %I FROM PUBLIC', nspname)
FROM pg_namespace
WHERE nspname !~ '^pg_' AND has_schema_privilege($1, oid, 'CREATE')
UNION ALL
SELECT format('REVOKE INSERT, UPDATE, DELETE, TRUNCATE ON %I.%I FROM PUBLIC', nspname, relname)
FROM pg_class AS class
JOIN pg_namespace AS schema ON schema.oid = relnamespace
WHERE nspname !~ '^pg_' AND relkind IN ('r', 'p', 'v', 'f') AND has_schema_privilege($1, schema.oid, 'USAGE')
  AND has_table_privilege($1, class.oid, 'INSERT, UPDATE, DELETE, TRUNCATE')
UNION ALL
SELECT DISTINCT format('REVOKE SELECT ON ALL TABLES IN SCHEMA %I FROM PUBLIC', nspname)
FROM pg_class AS class
JOIN pg_namespace AS schema ON schema.oid = relnamespace
WHERE nspname IN ('ingestion', 'cubemill', 'cubemill_workings') AND relkind IN ('r', 'p')
  AND has_any_column_privilege($1, class.oid, 'SELECT')

-- name: missing_rights
-- What the role $1 needs, and Cubemill's role could not grant.
SELECT format('The login cannot connect until the owner of the database runs: GRANT CONNECT ON DATABASE %I TO %I',
              current_database(), $1::text)
WHERE NOT has_database_privilege($1::text, current_database(), 'CONNECT')
UNION ALL
SELECT format('The login cannot read %1$I until the owner of that schema runs: GRANT USAGE ON SCHEMA %1$I TO %2$I',
              nspname, $1::text)
FROM pg_namespace AS schema
WHERE nspname IN ('events', 'dimensions', 'datasets') AND NOT has_schema_privilege($1::text, oid, 'USAGE')
  AND EXISTS (SELECT FROM pg_class WHERE relnamespace = schema.oid AND has_table_privilege($1::text, oid, 'SELECT'))
