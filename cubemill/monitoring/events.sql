-- name: take_endings
WITH taken AS (
    DELETE FROM cubemill.endings
    WHERE id IN (SELECT id FROM cubemill.endings ORDER BY id LIMIT 1000 FOR UPDATE SKIP LOCKED)
    RETURNING *
)
SELECT ending::text FROM taken ORDER BY id

-- name: take_silences
-- Returns each silence only once. A spec that has never had data has been silent since it was registered.
INSERT INTO cubemill.silences AS known (spec_id, since)
SELECT spec_id, max(at) FROM (
    SELECT spec_id, last_data_at AS at FROM ingestion.file_tracker
    UNION ALL
    SELECT spec_id, created_at FROM cubemill.spec_versions WHERE version = 1
) AS activity
WHERE spec_id = ANY($1)
GROUP BY spec_id
HAVING extract(epoch FROM now() - max(at)) > $2::float8
ORDER BY spec_id
ON CONFLICT (spec_id) DO UPDATE SET since = excluded.since WHERE known.since < excluded.since
RETURNING spec_id, since
