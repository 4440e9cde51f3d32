-- name: waiting_count
SELECT count(*) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress'
