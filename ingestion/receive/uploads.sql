-- name: waiting_count
SELECT count(*), count(*) FILTER (WHERE sender = $1) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress'
