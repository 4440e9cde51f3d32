-- name: put
INSERT INTO cubemill.{} (name, scheduled_at, timezone, paused, next_run) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (name) DO UPDATE SET scheduled_at = $2, timezone = $3, paused = $4, next_run = $5

-- name: remove
DELETE FROM cubemill.{} WHERE name = $1

-- name: due
SELECT name FROM cubemill.{} WHERE next_run <= now() ORDER BY next_run

-- name: seconds_to_next
SELECT extract(epoch FROM min(next_run) - now())::float8 FROM cubemill.{}

-- name: claim
SELECT *, now() FROM cubemill.{} WHERE name = $1 AND next_run <= now() FOR UPDATE SKIP LOCKED

-- name: advance
UPDATE cubemill.{} SET next_run = $2 WHERE name = $1
