-- name: request
INSERT INTO cubemill.shipments (folder) VALUES ($1) ON CONFLICT DO NOTHING

-- name: due
SELECT id FROM cubemill.shipments ORDER BY id

-- name: folder
SELECT folder FROM cubemill.shipments WHERE id = $1

-- name: settled
-- The row's lock keeps the parts from being moved or removed meanwhile.
SELECT * FROM ingestion.file_tracker WHERE pid = $1 AND file_status IN ('Archived', 'Error') AND filed FOR NO KEY UPDATE

-- name: done
DELETE FROM cubemill.shipments WHERE id = $1
