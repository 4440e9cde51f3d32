-- name: create
INSERT INTO cubemill.extractors (name) VALUES ($1) ON CONFLICT DO NOTHING RETURNING id

-- name: lock
SELECT id FROM cubemill.extractors WHERE lower(name) = lower($1) FOR UPDATE

-- name: add_version
INSERT INTO cubemill.extractor_versions (extractor_id, version, description, steps, created_by)
SELECT $1, coalesce(max(version), 0) + 1, $2, $3, $4 FROM cubemill.extractor_versions WHERE extractor_id = $1

-- name: versions
-- The versions of the extractor $1, newest first. With no name, the newest version of each.
SELECT name, version, description, steps, created_by, created_at, ARRAY(
    SELECT tag FROM cubemill.extractor_tags AS t WHERE (t.extractor_id, t.version) = (id, v.version) ORDER BY tag
) AS tags
FROM cubemill.extractors JOIN cubemill.extractor_versions AS v ON extractor_id = id
WHERE CASE
    WHEN $1::text IS NULL THEN version = (SELECT max(version) FROM cubemill.extractor_versions WHERE extractor_id = id)
    ELSE lower(name) = lower($1)
END
ORDER BY lower(name), version DESC

-- name: tag
INSERT INTO cubemill.extractor_tags (extractor_id, tag, version) VALUES ($1, $2, $3)
ON CONFLICT (extractor_id, tag) DO UPDATE SET version = excluded.version

-- name: users
SELECT name FROM cubemill.sources
WHERE definition ->> 'source_type' = 'extractor' AND lower(definition -> 'source_config' ->> 'extractor') = lower($1)
ORDER BY name

-- name: delete
DELETE FROM cubemill.extractors WHERE id = $1
