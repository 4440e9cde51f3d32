-- name: days
-- The last day whose deadline has been dealt with, and the last whose time of day, $2, has passed.
SELECT checked_through, ((now() AT TIME ZONE (':' || timezone)) - $2::time::interval)::date AS due_through
FROM cubemill.deadlines
WHERE name = $1

-- name: periods
SELECT period FROM ({deadlines}) AS deadlines WHERE last_day > $1 AND last_day <= $2::date ORDER BY period

-- name: counts
SELECT count(*), count(*) FILTER (WHERE NOT reported) FROM {view} WHERE period = $1

-- name: advance
UPDATE cubemill.deadlines SET checked_through = greatest(checked_through, $2) WHERE name = $1
