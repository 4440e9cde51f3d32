-- name: loaded_outside
-- The source's waiting and loaded files up to one position, and after another.
SELECT * FROM ingestion.file_tracker
WHERE source_id = $1 AND spec_id = $2 AND file_status NOT IN ('Error', 'Deleted') AND (position <= $3 OR position > $4)
