-- name: twins
-- Uploads of the same bytes with the same reading options, other than those whose place the new one takes:
-- the replaced file and its forerunners, or for a file of a snapshot, all that its source brought before.
SELECT * FROM ingestion.file_tracker
WHERE spec_id = $1 AND digest = $2 AND options = $3 AND file_status NOT IN ('Error', 'Deleted')
  AND (pid <= $4 AND position = $5) IS NOT TRUE
  AND ($7::bigint IS NOT NULL AND source_id = $6 AND snapshot IS DISTINCT FROM $7) IS NOT TRUE
ORDER BY pid
LIMIT 1

-- name: unchecked
SELECT count(*) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress'
