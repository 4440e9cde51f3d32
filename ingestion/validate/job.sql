-- name: unchecked
-- The first of each spec: a file is compared with those before it, so they are checked in order.
SELECT min(pid) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress' GROUP BY spec_id ORDER BY 1

-- name: set_parent
UPDATE ingestion.file_tracker SET parent = $2 WHERE pid = $1

-- name: deaths
-- Under the claim on a check, any other process that began it has died.
SELECT cardinality(array_remove(checkers, $2)) FROM ingestion.file_tracker WHERE pid = $1

-- name: begin
-- Each check after the first writes under new names, as the one before it may be paused, not dead.
UPDATE ingestion.file_tracker
SET checkers = array_remove(checkers, $2) || $2, checks = checks + 1,
    system_file_name = concat_ws('.', split_part(system_file_name, '.', 1), nullif(checks + 1, 1), 'csv')
WHERE pid = $1 AND file_status = 'Upload_in_progress'
RETURNING *

-- name: acquit
-- A file that has been read to its end was not the cause of earlier deaths.
UPDATE ingestion.file_tracker SET checkers = '{}' WHERE pid = $1 AND cardinality(checkers) > 1

-- name: break_off
UPDATE ingestion.file_tracker SET checkers = array_remove(checkers, $2)
WHERE pid = $1 AND file_status = 'Upload_in_progress'
