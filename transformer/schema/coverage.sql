-- name: timezone
SELECT timezone FROM cubemill.service_timezone

-- name: set_timezone
UPDATE cubemill.service_timezone SET timezone = $1

-- name: check_at_once
-- A new deadline counts from today.
UPDATE cubemill.deadlines
SET next_run = now(), checked_through = coalesce(checked_through, (now() AT TIME ZONE (':' || timezone))::date - 1)
WHERE name = $1
