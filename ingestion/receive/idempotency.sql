-- name: find
SELECT key, digest, receipt FROM cubemill.idempotency_keys WHERE spec_id = $1 AND sender = $2 AND key = ANY($3)

-- name: save
INSERT INTO cubemill.idempotency_keys (spec_id, sender, key, digest, receipt) VALUES ($1, $2, $3, $4, $5)

-- name: forget
DELETE FROM cubemill.idempotency_keys WHERE (receipt ->> 'pid')::bigint = ANY($1)

-- name: delete_old
DELETE FROM cubemill.idempotency_keys WHERE created_at < now() - interval '30 days'
