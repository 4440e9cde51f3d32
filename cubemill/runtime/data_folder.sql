-- name: get
SELECT id::text FROM cubemill.data_folder

-- name: lock
-- Services that start together take turns, so that only one folder can become the database's.
SELECT id::text, is_marked, EXISTS (SELECT FROM ingestion.file_tracker) AS has_files
FROM cubemill.data_folder
FOR UPDATE

-- name: set_marked
UPDATE cubemill.data_folder SET is_marked = true

-- name: adopt
-- The id is new, so that the folder which this one replaces is refused from now on.
UPDATE cubemill.data_folder
SET id = gen_random_uuid(), is_marked = true,
    adopted_at_pid = (SELECT coalesce(max(pid), 0) FROM ingestion.file_tracker)
RETURNING id::text
