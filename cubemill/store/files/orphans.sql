-- name: specs
SELECT id FROM cubemill.specs

-- name: files
SELECT * FROM ingestion.file_tracker WHERE pid = ANY($1)

-- name: file_again
UPDATE ingestion.file_tracker SET filed = false
WHERE pid = ANY($1) AND filed AND file_status IN ('Archived', 'Error', 'Deleted')
