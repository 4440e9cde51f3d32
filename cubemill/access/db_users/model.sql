-- name: all
SELECT name, projects, created_by, created_at,
       EXISTS (SELECT FROM pg_roles WHERE rolname = name AND shobj_description(oid, 'pg_authid') = comment) AS has_role
FROM cubemill.db_users
ORDER BY name
