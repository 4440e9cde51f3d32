-- name: hashed_otherwise
SELECT pid FROM cubemill.samples WHERE spec_id = $1 AND (hasher < $2 OR hasher > $2)

-- name: candidates
-- The files that have an indexed hash in common with this one or are far larger, except those that it replaces:
-- the ones in its position or, for a file of a snapshot, all that its source brought before.
SELECT sample.pid
FROM cubemill.samples AS sample JOIN ingestion.file_tracker AS file USING (pid), ingestion.file_tracker AS own
WHERE own.pid = $3 AND sample.spec_id = $1 AND file.file_status NOT IN ('Error', 'Deleted')
  AND file.position <> own.position
  AND (own.snapshot IS NOT NULL AND file.source_id = own.source_id AND file.snapshot IS DISTINCT FROM own.snapshot)
      IS NOT TRUE
  AND (
    file.processed_data_count > $4
    OR sample.pid IN (SELECT DISTINCT pid FROM unnest($2::bigint[]) AS hash JOIN cubemill.sampled_rows USING (hash))
  )
ORDER BY sample.pid

-- name: hashes
SELECT hashes FROM cubemill.samples WHERE pid = $1

-- name: remember
WITH sample AS (
    INSERT INTO cubemill.samples (pid, spec_id, hasher, hashes) VALUES ($1, $2, $3, $4)
    ON CONFLICT (pid) DO UPDATE SET hasher = $3, hashes = $4
)
INSERT INTO cubemill.sampled_rows (hash, pid) SELECT unnest($5::bigint[]), $1
