-- name: at_positions
SELECT * FROM ingestion.file_tracker
WHERE file_status <> 'Deleted' AND (position = ANY($1) OR (merged_positions <> '{}' AND merged_positions && $1))
ORDER BY pid

-- name: corrections
WITH RECURSIVE descendants AS (
    SELECT pid FROM ingestion.file_tracker WHERE parent = ANY($1)
    UNION
    SELECT child.pid FROM ingestion.file_tracker AS child JOIN descendants ON child.parent = descendants.pid
)
SELECT * FROM ingestion.file_tracker JOIN descendants USING (pid) WHERE file_status <> 'Deleted' ORDER BY pid

-- name: corrected_files_of_source
SELECT DISTINCT original.pid
FROM ingestion.file_tracker AS correction JOIN ingestion.file_tracker AS original ON original.pid = correction.parent
WHERE original.source_id = $1 AND original.spec_id = $2 AND original.file_status <> 'Deleted'

-- name: replaced_by
SELECT * FROM ingestion.file_tracker WHERE replaced_by = $1 ORDER BY pid

-- name: deleted_with
SELECT * FROM ingestion.file_tracker WHERE deleted_with = ANY($1) ORDER BY pid

-- name: remaining_in_full_refresh
-- Another file of the same FULL pull that has not been undone.
SELECT min(pid) FROM ingestion.file_tracker
WHERE snapshot = $1 AND pid <> $2 AND (file_status <> 'Deleted' OR restore_to IS NOT NULL)

-- name: relatives
SELECT pid, sender, parent, replaced_by, file_status FROM ingestion.file_tracker
WHERE parent = ANY($1) OR replaced_by = ANY($1) OR pid = ANY($2)
ORDER BY pid

-- name: has_loaded_after
SELECT EXISTS (
    SELECT FROM ingestion.file_tracker
    WHERE position > $2 AND spec_id = $1 AND file_status IN ('Ready_to_archive', 'Archived')
)
