-- name: waiting
SELECT * FROM ingestion.file_tracker WHERE file_status IN ('Upload_in_progress', 'Uploaded', 'Processing') ORDER BY pid

-- name: latest_loaded
SELECT * FROM ingestion.file_tracker
WHERE file_status IN ('Ready_to_archive', 'Archived') AND expired_at IS NULL
  AND pid > (SELECT adopted_at_pid FROM cubemill.data_folder)
ORDER BY pid DESC
LIMIT 100

-- name: failed_with_key
SELECT * FROM ingestion.file_tracker
WHERE file_status = 'Error' AND pid IN (SELECT (receipt ->> 'pid')::bigint FROM cubemill.idempotency_keys)
