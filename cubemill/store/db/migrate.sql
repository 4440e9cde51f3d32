-- name: tables_without_replica_identity
-- Cubemill's tables that have no primary key. One that an operator has given another identity is left as it is.
SELECT format('%I.%I', nspname, relname)
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind = 'r' AND relreplident = 'd'
  AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)
  AND (nspname IN ('cubemill', 'cubemill_workings')
       OR nspname = 'ingestion' AND relname IN (SELECT table_name FROM cubemill.specs))
  AND pg_has_role(relowner, 'USAGE')
