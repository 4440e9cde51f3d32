-- name: unchecked
-- The first of each spec: a file is compared with those before it, so they are checked in order.
SELECT min(pid) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress' GROUP BY spec_id ORDER BY 1

-- name: set_parent
UPDATE ingestion.file_tracker SET parent = $2 WHERE pid = $1

-- name: deaths
-- Under the claim on a check, any other process that began it has died.
SELECT cardinality(array_remove(checkers, $2)) FROM ingestion.file_tracker WHERE pid = $1

-- name: begin
UPDATE ingestion.file_tracker SET checkers = array_remove(checkers, $2) || $2 WHERE pid = $1

-- name: break_off
UPDATE ingestion.file_tracker SET checkers = array_remove(checkers, $2) WHERE pid = $1
