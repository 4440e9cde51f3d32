-- name: open_file
SELECT * FROM ingestion.file_tracker
WHERE open AND spec_id = $1 AND sender = $2 AND version = $3 AND scope IS NOT DISTINCT FROM $6::jsonb
  AND filesize < $4 AND created_at > now() - make_interval(secs => $5)
FOR NO KEY UPDATE
