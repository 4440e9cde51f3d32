-- name: begin
SELECT nextval('cubemill.snapshots')

-- name: waiting_in_failed
SELECT file.*, failed.pid AS failed_pid
FROM ingestion.file_tracker AS file, LATERAL (
    SELECT pid FROM ingestion.file_tracker
    WHERE snapshot = file.snapshot AND file_status IN ('Error', 'Deleted')
    ORDER BY file_status DESC, pid
    LIMIT 1
) AS failed
WHERE file.snapshot IS NOT NULL AND file.file_status IN ('Upload_in_progress', 'Uploaded', 'Processing')
FOR NO KEY UPDATE OF file SKIP LOCKED

-- name: is_ready
SELECT NOT staged AND NOT EXISTS (
    SELECT FROM ingestion.file_tracker
    WHERE snapshot = file.snapshot AND file_status IN ('Upload_in_progress', 'Error', 'Deleted')
)
FROM ingestion.file_tracker AS file
WHERE pid = $1

-- name: lock_files
SELECT * FROM ingestion.file_tracker WHERE snapshot = $1 ORDER BY pid FOR NO KEY UPDATE

-- name: has_later_refresh
SELECT EXISTS (SELECT FROM ingestion.file_tracker WHERE source_id = $1 AND snapshot > $2 AND spec_id = $3)

-- name: replaced_by
SELECT * FROM ingestion.file_tracker
WHERE source_id = $1 AND spec_id = $2 AND ($3::bigint IS NULL OR position < $3)
  AND file_status NOT IN ('Error', 'Deleted')
ORDER BY pid
FOR NO KEY UPDATE
