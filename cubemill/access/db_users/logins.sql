-- name: own_role
SELECT rolname::text, rolsuper OR rolcreaterole FROM pg_roles WHERE rolname = current_user

-- name: create_role
-- The statements that make the role $1, with the password's verifier $2 and the comment $3.
-- A transaction that is left open would block changes to the specs that it has read.
SELECT ARRAY[
    format('CREATE ROLE %I LOGIN CONNECTION LIMIT 20 PASSWORD %L', $1::text, $2::text),
    format('COMMENT ON ROLE %I IS %L', $1::text, $3::text),
    format('ALTER ROLE %I SET default_transaction_read_only = on', $1::text),
    format('ALTER ROLE %I SET idle_in_transaction_session_timeout = %L', $1::text, '10min'),
    format('ALTER ROLE %I SET search_path = datasets, events, dimensions, public', $1::text),
    format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), $1::text)
]

-- name: save
-- The name is stored already if its role has gone.
INSERT INTO cubemill.db_users (name, comment, projects, created_by) VALUES ($1, $2, $3, $4)
ON CONFLICT (name) DO UPDATE SET comment = $2, projects = $3, created_by = $4, created_at = now()

-- name: delete
DELETE FROM cubemill.db_users WHERE name = $1

-- name: end_sessions
-- A session that we may not end can read nothing more.
SELECT pg_terminate_backend(pid, 1000)
FROM pg_stat_activity
WHERE usename = $1 AND pg_has_role('pg_signal_backend', 'USAGE')
