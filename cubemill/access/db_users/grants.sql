-- name: granted
-- The views on which the role $1 has been granted SELECT.
SELECT schema.nspname::text, view.relname::text
FROM pg_class AS view
JOIN pg_namespace AS schema ON schema.oid = view.relnamespace,
aclexplode(view.relacl) AS granted
WHERE view.relkind = 'v' AND granted.privilege_type = 'SELECT' AND granted.grantee = quote_ident($1)::regrole

-- name: revoke_schemas_and_database
SELECT format('REVOKE USAGE ON SCHEMA %I FROM %I', nspname, $1::text)
FROM pg_namespace, aclexplode(nspacl)
WHERE nspname IN ('events', 'dimensions', 'datasets', 'ingestion')
  AND grantee = quote_ident($1)::regrole AND pg_has_role(grantor, 'USAGE')
UNION ALL
SELECT format('REVOKE CONNECT ON DATABASE %I FROM %I', datname, $1::text)
FROM pg_database, aclexplode(datacl)
WHERE datname = current_database() AND grantee = quote_ident($1)::regrole AND pg_has_role(grantor, 'USAGE')
