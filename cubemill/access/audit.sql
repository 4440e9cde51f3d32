-- name: write
INSERT INTO cubemill.audit (actor, action, subject, details, outcome) VALUES ($1, $2, $3, $4, $5) RETURNING id

-- name: set_outcome
UPDATE cubemill.audit SET outcome = $2 WHERE id = $1

-- name: search
-- An actor may be given without its `#id`, and an action by its first word alone.
SELECT * FROM cubemill.audit
WHERE ($1::text IS NULL OR $1 IN (actor, split_part(actor, '#', 1)))
  AND ($2::text IS NULL OR $2 IN (action, split_part(action, '.', 1)))
  AND ($3::text IS NULL OR lower(subject) = lower($3))
  AND ($4::text IS NULL OR outcome = $4)
  AND ($5::timestamptz IS NULL OR at >= $5)
  AND ($6::timestamptz IS NULL OR at < $6)
ORDER BY id DESC
LIMIT $7 OFFSET $8
