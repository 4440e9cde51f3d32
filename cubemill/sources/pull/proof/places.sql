-- name: of_source
-- `is_outdated` means that the source has fetched files elsewhere since it was last here.
SELECT *, EXISTS (
    SELECT FROM ingestion.file_tracker WHERE source_id = $1 AND pull_id > place.last_pull_id
) AS is_outdated
FROM cubemill.places AS place
WHERE source_id = $1
ORDER BY last_pull_id DESC
FOR NO KEY UPDATE

-- name: last_position
SELECT coalesce(max(position), 0) FROM ingestion.file_tracker WHERE source_id = $1

-- name: add
INSERT INTO cubemill.places (source_id, source_type, source_config, last_pull_id, arrived_after, started_after)
VALUES ($1, $2, $3, $4, $5, $5)
RETURNING *

-- name: enter
UPDATE cubemill.places
SET source_config = $2, last_pull_id = $3, started_after = coalesce($4, started_after), must_start_over = false
WHERE id = $1
RETURNING *

-- name: reset
UPDATE cubemill.places SET must_start_over = true WHERE source_id = $1
