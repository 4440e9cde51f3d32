-- name: get
SELECT * FROM cubemill.sinks WHERE id = $1

-- name: newest
SELECT * FROM cubemill.sinks ORDER BY id DESC LIMIT $1 OFFSET $2

-- name: named
SELECT * FROM cubemill.sinks WHERE lower(name) = lower($1)

-- name: add
INSERT INTO cubemill.sinks (name, definition, credentials_id, watched_table, owner, owner_identity)
VALUES ($1, $2, $3, $4, $5, $6)
RETURNING id

-- name: revise
UPDATE cubemill.sinks SET name = $1, definition = $2, credentials_id = $3, watched_table = $4, updated_at = now()
WHERE id = $5

-- name: set_owner
UPDATE cubemill.sinks SET owner = $2, owner_identity = $3 WHERE id = $1

-- name: remove
DELETE FROM cubemill.sinks WHERE id = $1
