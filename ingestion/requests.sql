-- name: open_file
SELECT * FROM ingestion.file_tracker
WHERE open AND spec_id = $1 AND sender = $2 AND version = $3
  AND filesize < $4 AND created_at > now() - make_interval(secs => $5)
FOR NO KEY UPDATE

-- name: receipts
SELECT key, digest, receipt FROM cubemill.idempotency_keys WHERE spec_id = $1 AND sender = $2 AND key = ANY($3)

-- name: keep_receipt
INSERT INTO cubemill.idempotency_keys (spec_id, sender, key, digest, receipt) VALUES ($1, $2, $3, $4, $5)

-- name: forget_receipts
DELETE FROM cubemill.idempotency_keys WHERE created_at < now() - interval '30 days'
