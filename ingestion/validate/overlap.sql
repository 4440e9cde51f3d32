-- name: hashed_otherwise
SELECT pid FROM cubemill.samples WHERE spec_id = $1 AND (hasher < $2 OR hasher > $2)

-- name: candidates
-- The files that have an indexed hash in common with this one or are far larger, except those that it replaces:
-- the ones in its position or, for a file of a snapshot, all that its source brought before.
-- As a subquery's result, the hashes are spared the planner's look at each.
SELECT file.pid
FROM (
    SELECT pid FROM cubemill.sampled_rows WHERE hash = ANY((SELECT $2::bigint[])::bigint[])
    UNION SELECT pid FROM cubemill.samples WHERE spec_id = $1 AND rows > $4
) AS found,
    LATERAL (SELECT * FROM ingestion.file_tracker WHERE pid = found.pid OFFSET 0) AS file,
    ingestion.file_tracker AS own
WHERE own.pid = $3 AND file.spec_id = $1 AND file.file_status NOT IN ('Error', 'Deleted')
  AND file.position <> own.position
  AND (own.snapshot IS NOT NULL AND file.source_id = own.source_id AND file.snapshot IS DISTINCT FROM own.snapshot)
      IS NOT TRUE
ORDER BY file.pid

-- name: hashes
SELECT hashes FROM cubemill.samples WHERE pid = $1

-- name: remember
WITH sample AS (
    INSERT INTO cubemill.samples (pid, spec_id, hasher, hashes, rows) VALUES ($1, $2, $3, $4, $6)
    ON CONFLICT (pid) DO UPDATE SET hasher = $3, hashes = $4
)
INSERT INTO cubemill.sampled_rows (hash, pid) SELECT unnest($5::bigint[]), $1
