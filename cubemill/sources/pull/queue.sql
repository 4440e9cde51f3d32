-- name: request
INSERT INTO cubemill.pulls AS waiting (source_id, trigger, path) VALUES ($1, $2, $3)
ON CONFLICT (source_id) WHERE started_at IS NULL AND path IS NULL DO UPDATE SET trigger = waiting.trigger
RETURNING id

-- name: waiting_sources
SELECT source_id FROM cubemill.pulls WHERE finished_at IS NULL GROUP BY source_id ORDER BY min(id)

-- name: begin_next
UPDATE cubemill.pulls SET started_at = coalesce(started_at, clock_timestamp()), attempts = attempts + 1
WHERE id = (SELECT min(id) FROM cubemill.pulls WHERE source_id = $1 AND finished_at IS NULL)
RETURNING *, now()

-- name: has_later_attempt
SELECT attempts > $2 FROM cubemill.pulls WHERE id = $1 FOR SHARE

-- name: withdraw
DELETE FROM cubemill.pulls WHERE source_id = $1 AND started_at IS NULL AND path IS NULL

-- name: stop
UPDATE cubemill.pulls SET stopping = true WHERE source_id = $1 AND finished_at IS NULL AND path IS NULL

-- name: stopping
SELECT stopping FROM cubemill.pulls WHERE id = $1

-- name: record_listing
UPDATE cubemill.pulls SET listed = $2, unsettled = $3 WHERE id = $1

-- name: record_retry
UPDATE cubemill.pulls SET retry_at = now() + make_interval(secs => $2) WHERE id = $1

-- name: record_skipped_file
INSERT INTO cubemill.misses (pull_id, path, error, duplicate_of) VALUES ($1, $2, $3, $4)

-- name: failed_before
SELECT true FROM cubemill.misses
WHERE path = $3 AND error IS NOT NULL AND pull_id = (SELECT max(id) FROM cubemill.pulls WHERE source_id = $1 AND id < $2)

-- name: count_unvalidated_files
SELECT count(*) FROM ingestion.file_tracker WHERE pull_id = $1 AND file_status = 'Upload_in_progress'

-- name: finish
UPDATE cubemill.pulls SET finished_at = clock_timestamp(), error = $2 WHERE id = $1

-- name: followers
-- Locked, so that none is paused between this and its request.
SELECT id FROM cubemill.sources WHERE after_id = $1 AND status = 'ACTIVE' ORDER BY id FOR SHARE

-- name: forget_idle
-- A frequent schedule makes many pulls that find nothing new.
DELETE FROM cubemill.pulls AS pull
WHERE finished_at < now() - interval '7 days' AND error IS NULL
  AND NOT EXISTS (SELECT FROM cubemill.fetches WHERE pull_id = pull.id)
