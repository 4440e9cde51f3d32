-- name: request
INSERT INTO cubemill.shipments (folder) VALUES ($1) ON CONFLICT DO NOTHING

-- name: due
SELECT id FROM cubemill.shipments ORDER BY id

-- name: folder
SELECT folder FROM cubemill.shipments WHERE id = $1

-- name: lock_finished_file
-- The row's lock keeps the artifacts from being moved or removed meanwhile.
SELECT * FROM ingestion.file_tracker WHERE pid = $1 AND file_status IN ('Archived', 'Error') AND filed FOR NO KEY UPDATE

-- name: done
DELETE FROM cubemill.shipments WHERE id = $1
