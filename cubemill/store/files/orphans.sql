-- name: specs
SELECT id FROM cubemill.specs

-- name: files
SELECT * FROM ingestion.file_tracker WHERE pid = ANY($1)
