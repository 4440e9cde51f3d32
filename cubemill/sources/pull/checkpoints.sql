-- name: get
SELECT version, digest, cursor, last_run FROM cubemill.marks WHERE source_id = $1 AND target = $2 AND path = $3

-- name: seen
SELECT path, version FROM cubemill.marks WHERE source_id = $1 AND target = $2 AND version IS NOT NULL

-- name: put
INSERT INTO cubemill.marks (source_id, target, path, spec_id, version, digest, cursor, last_run)
VALUES ($1, $2, $3, (SELECT id FROM cubemill.specs WHERE table_name = $2), $4, $5, $6, $7)
ON CONFLICT (source_id, target, path) DO UPDATE
SET spec_id = excluded.spec_id, version = $4, digest = $5, cursor = $6, last_run = $7

-- name: forget
DELETE FROM cubemill.marks WHERE source_id = $1
