CREATE TABLE cubemill.credentials (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    description text,
    sealed jsonb NOT NULL,  -- each secret by name, encrypted
    owner text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE cubemill.sources (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    definition json NOT NULL,
    credentials_id bigint REFERENCES cubemill.credentials,
    after_id bigint REFERENCES cubemill.sources,
    status text NOT NULL DEFAULT 'INIT',
    owner text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);

-- The schedules of active sources, each named by its source's id.
CREATE TABLE cubemill.polls (LIKE cubemill.schedules INCLUDING ALL);

CREATE TABLE cubemill.pulls (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    source_id bigint NOT NULL REFERENCES cubemill.sources ON DELETE CASCADE,
    trigger text NOT NULL,
    path text,                                -- set when one file is to be fetched again
    attempts integer NOT NULL DEFAULT 0,      -- how often it has been begun
    stopping boolean NOT NULL DEFAULT false,  -- its source was paused
    listed integer,                           -- the files at the source that match
    unsettled integer,                        -- those of them that were still being written
    error text,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    started_at timestamptz,
    finished_at timestamptz
);
CREATE INDEX ON cubemill.pulls (source_id, id);
CREATE INDEX ON cubemill.pulls (source_id) WHERE finished_at IS NULL;
CREATE UNIQUE INDEX ON cubemill.pulls (source_id) WHERE started_at IS NULL AND path IS NULL;

-- What a source has fetched for a spec: a row for each file, and one with an empty path for the source as a whole.
CREATE TABLE cubemill.marks (
    source_id bigint REFERENCES cubemill.sources ON DELETE CASCADE,
    target text,  -- the spec's table; the spec itself may not have been inferred yet
    path text,
    spec_id bigint REFERENCES cubemill.specs ON DELETE CASCADE,
    version text,
    digest bytea,
    cursor json,
    last_run timestamptz,
    PRIMARY KEY (source_id, target, path)
);

CREATE SEQUENCE cubemill.snapshots;

ALTER TABLE ingestion.file_tracker
    ADD source_id bigint,                        -- the source that fetched it, or the file that it replaces
    ADD source_path text,
    ADD pull_id bigint,
    ADD snapshot bigint,                         -- shared by files that together replace all of their source's
    ADD staged boolean NOT NULL DEFAULT false;   -- more files of its snapshot may come
CREATE INDEX "tracker source" ON ingestion.file_tracker (source_id, source_path, pid) WHERE source_id IS NOT NULL;
CREATE INDEX "tracker pull" ON ingestion.file_tracker (pull_id) WHERE pull_id IS NOT NULL;
CREATE INDEX "tracker snapshot" ON ingestion.file_tracker (snapshot, file_status) WHERE snapshot IS NOT NULL;

-- Fetches that made no file for the tracker.
CREATE TABLE cubemill.misses (
    pull_id bigint NOT NULL REFERENCES cubemill.pulls ON DELETE CASCADE,
    path text NOT NULL,
    error text,
    duplicate_of bigint,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON cubemill.misses (pull_id);

-- Every attempt at a source's file, in the words of the sources' metrics.
CREATE VIEW cubemill.fetches AS
SELECT source_id, pull_id, source_path AS path, pid, NULL::bigint AS duplicate_of, file_status, error, created_at,
       filesize AS size,
       CASE WHEN error IS NULL THEN processed_data_count ELSE 0 END AS records,
       error_data_count AS errors,
       CASE WHEN error IS NOT NULL THEN 'ERROR'
            WHEN file_status = 'Uploaded' THEN 'NOT_STARTED'
            WHEN file_status IN ('Upload_in_progress', 'Processing') THEN 'IN_PROGRESS'
            WHEN error_data_count > 0 THEN 'PARTIAL'
            ELSE 'COMPLETE' END AS status
FROM ingestion.file_tracker
UNION ALL
SELECT pull.source_id, pull.id, miss.path, NULL, duplicate_of, NULL, miss.error, miss.created_at, 0, 0, 0,
       CASE WHEN miss.error IS NULL THEN 'COMPLETE' ELSE 'ERROR' END
FROM cubemill.misses AS miss JOIN cubemill.pulls AS pull ON pull.id = miss.pull_id;
