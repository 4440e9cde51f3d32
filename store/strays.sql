-- name: specs
SELECT id FROM cubemill.specs

-- name: tracked
SELECT system_file_name FROM ingestion.file_tracker WHERE system_file_name = ANY($1)
