-- name: is_empty
SELECT to_regclass('cubemill.migrations') IS NULL

-- name: migrations
SELECT array_agg(name) FROM cubemill.migrations

-- name: database
SELECT id::text, now() FROM cubemill.data_folder

-- name: kept_files
SELECT * FROM ingestion.file_tracker WHERE expired_at IS NULL AND pid > $1 ORDER BY pid LIMIT $2
