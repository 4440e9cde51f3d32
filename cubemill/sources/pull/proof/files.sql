-- name: with_bytes
-- A file of a full refresh that failed is left out, as it replaced nothing.
SELECT * FROM ingestion.file_tracker
WHERE source_id = $1 AND spec_id = $2 AND digest = $3 AND (snapshot IS NULL OR error IS NULL)
ORDER BY file_status = 'Deleted', source_path IS DISTINCT FROM $4, pid DESC

-- name: at_position
SELECT * FROM ingestion.file_tracker WHERE position = $1 AND file_status <> 'Deleted' ORDER BY pid DESC
