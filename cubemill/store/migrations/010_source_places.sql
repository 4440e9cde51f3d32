-- The places that each source has read. A checkpoint holds only for the place that it was taken in.
CREATE TABLE cubemill.places (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source_id bigint NOT NULL REFERENCES cubemill.sources ON DELETE CASCADE,
    source_type text,
    source_config json NOT NULL,                  -- as it was at the last pull here
    last_pull_id bigint NOT NULL,
    arrived_after bigint NOT NULL DEFAULT 0,      -- the source's files up to this position came from other places
    started_after bigint NOT NULL DEFAULT 0,      -- and those up to this one from before it last started over
    must_start_over boolean NOT NULL DEFAULT false
);
CREATE INDEX ON cubemill.places (source_id);

INSERT INTO cubemill.places (source_id, source_type, source_config, last_pull_id)
SELECT id, definition ->> 'source_type', definition -> 'source_config',
       (SELECT coalesce(max(id), 0) FROM cubemill.pulls)
FROM cubemill.sources;

ALTER TABLE cubemill.marks
    ADD place_id bigint REFERENCES cubemill.places ON DELETE CASCADE,
    ADD is_gone boolean NOT NULL DEFAULT false;  -- the last listing did not have this path
UPDATE cubemill.marks SET place_id = place.id FROM cubemill.places AS place WHERE place.source_id = marks.source_id;
ALTER TABLE cubemill.marks DROP CONSTRAINT marks_pkey, DROP source_id, ADD PRIMARY KEY (place_id, target, path);

-- For each file of records that has yet to load, the checkpoint from which it was read.
CREATE TABLE cubemill.earlier_marks (
    pid bigint PRIMARY KEY,
    place_id bigint NOT NULL REFERENCES cubemill.places ON DELETE CASCADE,
    cursor json,
    last_run timestamptz
);

CREATE INDEX "tracker source bytes" ON ingestion.file_tracker (source_id, digest) WHERE source_id IS NOT NULL;

-- The source in whose definition the credentials were given. It may have been deleted since.
ALTER TABLE cubemill.credentials ADD made_with_source bigint;
