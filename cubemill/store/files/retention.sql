-- name: due
SELECT pid FROM ingestion.file_tracker
WHERE file_status IN ('Archived', 'Error', 'Deleted') AND expired_at IS NULL
  AND extract(epoch FROM now() - updated_at) > $1::float8 * 86400
ORDER BY pid
