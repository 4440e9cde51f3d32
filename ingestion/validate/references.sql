-- name: waiting_dimensions
SELECT DISTINCT spec_id
FROM ingestion.file_tracker
WHERE spec_id = ANY($1) AND file_status IN ('Upload_in_progress', 'Uploaded', 'Processing')
