-- name: same_bytes
SELECT * FROM ingestion.file_tracker
WHERE spec_id = $1 AND digest = $2 AND file_status NOT IN ('Error', 'Deleted')
ORDER BY pid
