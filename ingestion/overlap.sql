-- name: hashed_otherwise
SELECT pid FROM cubemill.samples WHERE spec_id = $1 AND (hasher < $2 OR hasher > $2)

-- name: sharing
-- The samples that have a hash in common with this one, except those of files that it replaces.
SELECT sample.pid, sample.hashes
FROM cubemill.samples AS sample JOIN ingestion.file_tracker AS file USING (pid)
WHERE sample.pid IN (SELECT pid FROM cubemill.sampled_rows WHERE hash = ANY($2::bigint[]))
  AND sample.spec_id = $1 AND file.position <> $3 AND file.file_status NOT IN ('Error', 'Deleted')
ORDER BY sample.pid

-- name: remember
WITH sample AS (
    INSERT INTO cubemill.samples (pid, spec_id, hasher, hashes) VALUES ($1, $2, $3, $4)
    ON CONFLICT (pid) DO UPDATE SET hasher = $3, hashes = $4
)
INSERT INTO cubemill.sampled_rows (hash, pid) SELECT unnest($4::bigint[]), $1
