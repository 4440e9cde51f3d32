-- name: get
SELECT * FROM cubemill.sources WHERE id = $1

-- name: newest
SELECT * FROM cubemill.sources ORDER BY id DESC LIMIT $1 OFFSET $2

-- name: named
SELECT id FROM cubemill.sources WHERE lower(name) = lower($1)

-- name: add
INSERT INTO cubemill.sources (name, definition, credentials_id, after_id, owner) VALUES ($1, $2, $3, $4, $5)
RETURNING id

-- name: revise
UPDATE cubemill.sources SET name = $2, definition = $3, credentials_id = $4, after_id = $5, updated_at = now()
WHERE id = $1

-- name: set_status
UPDATE cubemill.sources SET status = $2 WHERE id = $1

-- name: followers
SELECT name FROM cubemill.sources WHERE after_id = $1 ORDER BY id

-- name: credentials_exist
SELECT true FROM cubemill.credentials WHERE id = $1

-- name: remove
DELETE FROM cubemill.sources WHERE id = $1

-- name: own_credentials
UPDATE cubemill.credentials SET made_with_source = $1 WHERE id = $2

-- name: credentials_of_deleted
SELECT id FROM cubemill.credentials WHERE made_with_source IS NOT NULL AND made_with_source NOT IN (SELECT id FROM cubemill.sources)
