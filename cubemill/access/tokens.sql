-- name: create
INSERT INTO cubemill.tokens (digest, name, role, projects, scope, created_by, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7)
ON CONFLICT DO NOTHING
RETURNING *

-- name: find
SELECT * FROM cubemill.tokens WHERE digest = $1

-- name: newest
SELECT * FROM cubemill.tokens ORDER BY id DESC LIMIT $1 OFFSET $2

-- name: revoke
UPDATE cubemill.tokens SET revoked_at = now()
WHERE revoked_at IS NULL AND lower($1) IN (id::text, lower(name))
RETURNING *

-- name: has_ended
SELECT revoked_at IS NOT NULL OR (expires_at <= now() AND created_by <> $2)
FROM cubemill.tokens WHERE name || '#' || id = $1

-- name: add_code
WITH expired AS (DELETE FROM cubemill.sign_in_codes WHERE expires_at <= now())
INSERT INTO cubemill.sign_in_codes (digest, expires_at) VALUES ($1, now() + $2::interval)

-- name: use_code
DELETE FROM cubemill.sign_in_codes WHERE digest = $1 AND expires_at > now() RETURNING true
