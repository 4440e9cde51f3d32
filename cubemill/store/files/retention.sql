-- name: due
SELECT pid FROM ingestion.file_tracker
WHERE file_status IN ('Archived', 'Error', 'Deleted') AND expired_at IS NULL
  AND extract(epoch FROM now() - updated_at) > $1::float8 * 86400
ORDER BY pid

-- name: expire
-- Gives nothing if another service came first. `updated_at` stays the time of the last change of state.
UPDATE ingestion.file_tracker SET expired_at = now(), notes = notes || $2::text
WHERE pid = $1 AND expired_at IS NULL
RETURNING *

-- name: expired_at
SELECT expired_at FROM ingestion.file_tracker WHERE pid = $1
