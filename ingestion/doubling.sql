-- name: may_only_send
SELECT EXISTS (SELECT FROM cubemill.tokens WHERE name || '#' || id = $1 AND role = 'ingest')
