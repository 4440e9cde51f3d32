-- name: request
-- The sinks are locked, so that one which is being deleted is skipped, and does not fail the caller's transaction.
INSERT INTO cubemill.sends AS waiting (sink_id, trigger)
SELECT id, $3 FROM cubemill.sinks WHERE id = $1 OR watched_table = ANY($2) ORDER BY id FOR KEY SHARE
ON CONFLICT (sink_id) WHERE started_at IS NULL DO UPDATE SET trigger = waiting.trigger
RETURNING id

-- name: waiting_sinks
SELECT sink_id FROM cubemill.sends WHERE finished_at IS NULL GROUP BY sink_id ORDER BY min(id)

-- name: begin_next
-- This send takes the place of a retry that is still to come.
WITH superseded AS (UPDATE cubemill.sends SET retry_at = NULL WHERE sink_id = $1 AND retry_at IS NOT NULL)
UPDATE cubemill.sends SET started_at = coalesce(started_at, clock_timestamp()), attempts = attempts + 1
WHERE id = (SELECT min(id) FROM cubemill.sends WHERE sink_id = $1 AND finished_at IS NULL)
RETURNING *

-- name: exists
SELECT true FROM cubemill.sends WHERE id = $1

-- name: complete
UPDATE cubemill.sends SET finished_at = clock_timestamp(), path = $2, records = $3, size = $4 WHERE id = $1

-- name: fail
UPDATE cubemill.sends SET finished_at = clock_timestamp(), error = $2 WHERE id = $1

-- name: plan_retry
-- After $2 seconds, doubled for each earlier failure in a row, and at most after $3.
UPDATE cubemill.sends AS failed
SET retry_at = finished_at + interval '1 second' * least($3, $2 * 2 ^ least(20, (
    SELECT count(*) FROM cubemill.sends
    WHERE sink_id = failed.sink_id AND id < failed.id
      AND id > (SELECT coalesce(max(id), 0) FROM cubemill.sends WHERE sink_id = failed.sink_id AND path IS NOT NULL)
)))
WHERE id = $1

-- name: cancel_retry
UPDATE cubemill.sends SET retry_at = NULL WHERE sink_id = $1 AND retry_at IS NOT NULL

-- name: take_due_retry
-- Each sink is locked before its send, as when it is deleted.
UPDATE cubemill.sends SET retry_at = NULL
WHERE retry_at <= now() AND sink_id IN (
    SELECT id FROM cubemill.sinks
    WHERE id IN (SELECT sink_id FROM cubemill.sends WHERE retry_at <= now())
    ORDER BY id LIMIT 1
    FOR KEY SHARE
)
RETURNING sink_id

-- name: summaries
SELECT id AS run_id, trigger,
       CASE WHEN started_at IS NULL THEN 'NOT_STARTED'
            WHEN finished_at IS NULL THEN 'IN_PROGRESS'
            WHEN error IS NOT NULL THEN 'ERROR'
            ELSE 'COMPLETE' END AS status,
       error, path, records, size, created_at, started_at, finished_at, retry_at
FROM cubemill.sends
WHERE sink_id = $1 AND ($2::bigint IS NULL OR id = $2)
ORDER BY id DESC
LIMIT $3 OFFSET $4

-- name: forget_old
-- A sink keeps its last successful send and those after it, however old they are.
DELETE FROM cubemill.sends AS send
WHERE finished_at < now() - interval '90 days'
  AND EXISTS (SELECT FROM cubemill.sends WHERE sink_id = send.sink_id AND id > send.id AND path IS NOT NULL)
