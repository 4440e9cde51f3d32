-- name: twins
-- Uploads of the same bytes with the same reading options, other than the one being replaced.
SELECT * FROM ingestion.file_tracker
WHERE spec_id = $1 AND digest = $2 AND options = $3 AND pid IS DISTINCT FROM $4
  AND file_status NOT IN ('Error', 'Deleted')
ORDER BY pid
LIMIT 1

-- name: unchecked
SELECT count(*) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress'

-- name: digest
SELECT digest FROM ingestion.file_tracker WHERE pid = $1
