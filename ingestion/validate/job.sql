-- name: unchecked
-- The first of each spec: a file is compared with those before it, so they are checked in order.
SELECT min(pid) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress' GROUP BY spec_id ORDER BY 1
