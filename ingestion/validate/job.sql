-- name: next_files
-- The oldest waiting file of each spec. A file is compared with those before it, so they are validated in order.
SELECT min(pid) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress' GROUP BY spec_id ORDER BY 1
