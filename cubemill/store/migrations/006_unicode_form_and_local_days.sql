-- A dataset's days were those of UTC. It now follows the zone of its source's `read`, and falls back on UTC.
UPDATE cubemill.specs
SET definition = regexp_replace(definition::text, '}\s*$', ',"default_timezone":"UTC"}')::json
WHERE definition -> 'derivation' IS NOT NULL;

-- The specs whose tables may hold text that is not in NFC, or days of the wrong zone.
-- The service brings them up to date as it starts: see `transformer/schema/upgrade.py`.
CREATE TABLE cubemill.outdated_specs (spec_id bigint PRIMARY KEY REFERENCES cubemill.specs ON DELETE CASCADE);
INSERT INTO cubemill.outdated_specs SELECT id FROM cubemill.specs;

-- The accepted rows of files up to this pid may hold such text too, so they are normalised whenever they are loaded.
CREATE TABLE cubemill.last_unnormalized_file (pid bigint NOT NULL);
INSERT INTO cubemill.last_unnormalized_file SELECT coalesce(max(pid), 0) FROM ingestion.file_tracker;

-- For stored values, what `normalized` in `core/text.py` does for new ones.
CREATE FUNCTION cubemill.normalized(value text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT normalize(value) $$;

CREATE FUNCTION cubemill.normalized(document jsonb) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE STRICT AS $$
DECLARE
    keys_would_merge boolean;
BEGIN
    IF document::text IS NORMALIZED THEN
        RETURN document;
    ELSIF jsonb_typeof(document) = 'string' THEN
        RETURN to_jsonb(normalize(document #>> '{}'));
    ELSIF jsonb_typeof(document) = 'array' THEN
        RETURN (
            SELECT jsonb_agg(cubemill.normalized(item) ORDER BY place)
            FROM jsonb_array_elements(document) WITH ORDINALITY AS items (item, place)
        );
    END IF;
    SELECT count(DISTINCT normalize(key)) < count(*) INTO keys_would_merge FROM jsonb_object_keys(document) AS key;
    RETURN (
        SELECT jsonb_object_agg(CASE WHEN keys_would_merge THEN key ELSE normalize(key) END, cubemill.normalized(value))
        FROM jsonb_each(document)
    );
END $$;
