-- name: revision
-- Triggers give this a new value whenever a spec, pipeline or schedule changes.
SELECT id FROM cubemill.edition

-- name: contents
-- One statement, so that all of it is of one revision.
SELECT json_build_object(
    'revision', (SELECT id FROM cubemill.edition),
    'specs', (SELECT coalesce(json_agg(spec ORDER BY id), '[]') FROM cubemill.specs AS spec),
    'pipelines', (SELECT coalesce(json_agg(pipeline ORDER BY name), '[]') FROM cubemill.pipelines AS pipeline),
    'schedules', (SELECT coalesce(json_agg(schedule ORDER BY name), '[]') FROM cubemill.schedules AS schedule)
)

-- name: save
WITH saved AS (
    INSERT INTO cubemill.specs AS spec (table_name, version, definition) VALUES ($1, 1, $2)
    ON CONFLICT (table_name) DO UPDATE SET version = spec.version + 1, definition = $2
    RETURNING id, version
)
INSERT INTO cubemill.spec_versions (spec_id, version, definition, document, comment)
SELECT id, version, $2, $3, $4 FROM saved
RETURNING spec_id

-- name: amend
UPDATE cubemill.specs SET definition = $2 WHERE id = $1

-- name: is_current
SELECT version = $2 FROM cubemill.specs WHERE id = $1

-- name: versions
SELECT * FROM cubemill.spec_versions WHERE spec_id = $1 ORDER BY version

-- name: remove
DELETE FROM cubemill.specs WHERE id = $1

-- name: add_pipeline
INSERT INTO cubemill.pipelines (name, pipeline_type, steps, spec_ids) VALUES ($1, $2, $3, $4)

-- name: remove_pipeline
DELETE FROM cubemill.pipelines WHERE name = $1
