-- name: queue
INSERT INTO cubemill.alerts (body) VALUES ($1)

-- name: claim
SELECT id, body, attempts + 1 AS attempt, created_at < now() - interval '3 days' AS is_last_attempt
FROM cubemill.alerts
WHERE due_at <= now()
ORDER BY due_at
LIMIT 1
FOR UPDATE SKIP LOCKED

-- name: seconds_to_next
SELECT extract(epoch FROM min(due_at) - now())::float8 FROM cubemill.alerts

-- name: retry_later
UPDATE cubemill.alerts SET attempts = attempts + 1, due_at = clock_timestamp() + make_interval(secs => $2)
WHERE id = $1

-- name: remove
DELETE FROM cubemill.alerts WHERE id = $1
