-- name: find
SELECT id, name, description, owner, created_at, updated_at,
       ARRAY(SELECT jsonb_object_keys(sealed) ORDER BY 1) AS secret_names
FROM cubemill.credentials
WHERE $1::bigint IS NULL OR id = $1
ORDER BY id DESC
LIMIT $2 OFFSET $3

-- name: users
SELECT id, name FROM cubemill.sources WHERE credentials_id = $1 ORDER BY id

-- name: sinks
SELECT id, name FROM cubemill.sinks WHERE credentials_id = $1 ORDER BY id

-- name: add
INSERT INTO cubemill.credentials (name, description, sealed, owner) VALUES ($1, $2, jsonb_strip_nulls($3), $4)
RETURNING id

-- name: describe
UPDATE cubemill.credentials SET name = $2, description = $3 WHERE id = $1

-- name: save
UPDATE cubemill.credentials SET sealed = jsonb_strip_nulls(sealed || $2), updated_at = now() WHERE id = $1

-- name: encrypted_secrets
SELECT sealed FROM cubemill.credentials WHERE id = $1

-- name: remove
DELETE FROM cubemill.credentials WHERE id = $1
