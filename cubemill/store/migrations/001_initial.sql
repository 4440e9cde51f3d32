-- `ingestion` holds the users' tables and the tracker, `cubemill` the service's own records,
-- and `cubemill_workings` what a table needs beside it: replaced rows, lookups and tallies.
CREATE SCHEMA IF NOT EXISTS ingestion;
CREATE SCHEMA cubemill_workings;

CREATE TABLE cubemill.specs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    table_name text NOT NULL UNIQUE,
    version integer NOT NULL,
    definition json NOT NULL  -- json, not jsonb, keeps the order of the fields
);

CREATE TABLE cubemill.spec_versions (
    spec_id bigint REFERENCES cubemill.specs ON DELETE CASCADE,
    version integer,
    definition json NOT NULL,
    document json NOT NULL,  -- as it was sent
    comment text,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (spec_id, version)
);

CREATE TABLE cubemill.pipelines (
    name text PRIMARY KEY,
    pipeline_type text NOT NULL,
    steps jsonb NOT NULL,  -- as they were sent
    spec_ids bigint[] NOT NULL
);

CREATE TABLE cubemill.schedules (
    name text PRIMARY KEY,
    scheduled_at text NOT NULL,
    timezone text NOT NULL,
    paused boolean NOT NULL,
    next_run timestamptz
);

-- Changes whenever the tables above do, so a service can tell cheaply whether its copy of them is current.
CREATE TABLE cubemill.edition (id uuid NOT NULL);
INSERT INTO cubemill.edition VALUES (gen_random_uuid());
CREATE FUNCTION cubemill.new_edition() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN UPDATE cubemill.edition SET id = gen_random_uuid(); RETURN NULL; END $$;
CREATE TRIGGER new_edition AFTER INSERT OR UPDATE OR DELETE ON cubemill.specs
    EXECUTE FUNCTION cubemill.new_edition();
CREATE TRIGGER new_edition AFTER INSERT OR UPDATE OR DELETE ON cubemill.pipelines
    EXECUTE FUNCTION cubemill.new_edition();
CREATE TRIGGER new_edition AFTER INSERT OR UPDATE OF scheduled_at, timezone, paused OR DELETE ON cubemill.schedules
    EXECUTE FUNCTION cubemill.new_edition();

-- A setting of the load in hand, for a column's default. IMMUTABLE makes COPY work it out once, not for each row.
CREATE FUNCTION cubemill.loading(setting text) RETURNS bigint LANGUAGE sql IMMUTABLE AS
    $$ SELECT current_setting('cubemill.' || setting)::bigint $$;

CREATE SEQUENCE cubemill.pids;

-- Index names in this schema have a space, so that no spec's table can clash with one.
CREATE TABLE ingestion.file_tracker (
    pid bigint CONSTRAINT "tracker pid" PRIMARY KEY,
    uploaded_file_name text NOT NULL,
    system_file_name text NOT NULL,
    ingestion_type text NOT NULL,
    ingestion_name text NOT NULL,
    file_status text NOT NULL,
    filesize bigint GENERATED ALWAYS AS ((tally -> 'original_size')::bigint) STORED,
    processed_data_count bigint GENERATED ALWAYS AS ((tally -> 'accepted')::bigint) STORED,
    error_data_count bigint GENERATED ALWAYS AS ((tally -> 'rejected')::bigint) STORED,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    last_data_at timestamptz NOT NULL DEFAULT now(),  -- when it was received, or its latest JSON request was
    expired_at timestamptz,               -- when the retention period removed its parts
    spec_id bigint REFERENCES cubemill.specs ON DELETE SET NULL,
    version integer NOT NULL,             -- of the spec that its rows were checked against
    position bigint NOT NULL,             -- its place in the order of acceptance
    sender text NOT NULL,
    sends_only boolean NOT NULL,          -- its sender may mend no file but its own
    tally jsonb NOT NULL,                 -- counts, and the committed length of each part
    open boolean NOT NULL,                -- JSON requests are still being appended
    held boolean NOT NULL DEFAULT false,  -- put in Processing by hand; runs pass it by
    filed boolean NOT NULL DEFAULT true,  -- its parts are in the folders that its state calls for
    digest bytea,                         -- SHA-256 of an upload's bytes
    options jsonb NOT NULL,               -- the reading options that came with the upload
    force boolean NOT NULL,
    replaces bigint,
    parent bigint,                        -- the file whose rejected rows this one mends
    source_id bigint,                     -- the source that fetched it, or the file that it replaces
    source_path text,
    pull_id bigint,
    snapshot bigint,                      -- shared by files that together replace all of their source's
    staged boolean NOT NULL,              -- more files of its snapshot may come
    checks integer NOT NULL DEFAULT 0,    -- how many times its check has been begun
    checkers text[] NOT NULL DEFAULT '{}',  -- the processes that began its check
    error text,
    notes text[] NOT NULL DEFAULT '{}',
    history jsonb NOT NULL                -- each state, with its time
);
CREATE INDEX "tracker unfinished" ON ingestion.file_tracker (spec_id, position, pid)
    WHERE file_status IN ('Upload_in_progress', 'Uploaded', 'Processing');
CREATE INDEX "tracker unchecked" ON ingestion.file_tracker (spec_id, pid) WHERE file_status = 'Upload_in_progress';
CREATE INDEX "tracker open" ON ingestion.file_tracker (spec_id) WHERE open;
CREATE INDEX "tracker misfiled" ON ingestion.file_tracker (pid) WHERE NOT filed;
CREATE INDEX "tracker digest" ON ingestion.file_tracker (spec_id, digest);
CREATE INDEX "tracker position" ON ingestion.file_tracker (position);
CREATE INDEX "tracker parent" ON ingestion.file_tracker (parent) WHERE parent IS NOT NULL;
CREATE INDEX "tracker received" ON ingestion.file_tracker (created_at);
CREATE INDEX "tracker failed" ON ingestion.file_tracker (pid) WHERE file_status = 'Error';
CREATE INDEX "tracker sender" ON ingestion.file_tracker (sender, pid);
CREATE INDEX "tracker name" ON ingestion.file_tracker (lower(uploaded_file_name));
CREATE INDEX "tracker system name" ON ingestion.file_tracker (system_file_name);
CREATE INDEX "tracker source" ON ingestion.file_tracker (source_id, source_path, pid) WHERE source_id IS NOT NULL;
CREATE INDEX "tracker pull" ON ingestion.file_tracker (pull_id) WHERE pull_id IS NOT NULL;
CREATE INDEX "tracker snapshot" ON ingestion.file_tracker (snapshot, file_status) WHERE snapshot IS NOT NULL;

-- The smallest row hashes of each upload, to notice a later upload of the same rows.
CREATE TABLE cubemill.samples (
    pid bigint PRIMARY KEY,
    spec_id bigint NOT NULL REFERENCES cubemill.specs ON DELETE CASCADE,
    hasher bigint NOT NULL,  -- tells apart builds of Polars that hash differently
    hashes bytea NOT NULL,   -- in order, as little-endian 64-bit integers
    rows bigint NOT NULL     -- of the whole file
);
ALTER TABLE cubemill.samples ALTER hashes SET STORAGE EXTERNAL;  -- they do not compress
CREATE INDEX ON cubemill.samples (spec_id, hasher);
CREATE INDEX ON cubemill.samples (spec_id, rows);
CREATE TABLE cubemill.sampled_rows (hash bigint NOT NULL, pid bigint NOT NULL);
CREATE INDEX ON cubemill.sampled_rows (hash);

CREATE TABLE cubemill.idempotency_keys (
    spec_id bigint REFERENCES cubemill.specs ON DELETE CASCADE,
    sender text,
    key text,
    digest bytea NOT NULL,
    receipt json NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (spec_id, sender, key)
);

CREATE TABLE cubemill.runs (
    run_id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    pipeline_name text NOT NULL,
    trigger text NOT NULL,
    spec_ids bigint[] NOT NULL,  -- whose files it loads, in order
    last_pid bigint NOT NULL,    -- the last file accepted before it began
    only_pids bigint[],          -- set when files are moved on by hand
    status text NOT NULL DEFAULT 'running',
    files integer NOT NULL DEFAULT 0,
    rows bigint NOT NULL DEFAULT 0,
    datasets jsonb NOT NULL DEFAULT '[]',
    errors text[] NOT NULL DEFAULT '{}',
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    finished_at timestamptz
);
CREATE INDEX ON cubemill.runs (run_id) WHERE status = 'running';

-- A revoked token is kept, as files and the audit log refer to it.
CREATE TABLE cubemill.tokens (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    digest bytea NOT NULL UNIQUE,  -- SHA-256 of the secret
    name text NOT NULL,
    role text NOT NULL,
    projects text[],               -- null, if it is not confined
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX ON cubemill.tokens (lower(name)) WHERE revoked_at IS NULL;

CREATE TABLE cubemill.sign_in_codes (digest bytea PRIMARY KEY, expires_at timestamptz NOT NULL);

CREATE TABLE cubemill.audit (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT now(),
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    details jsonb NOT NULL,
    outcome text NOT NULL
);

CREATE FUNCTION cubemill.note_data() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN NEW.last_data_at = clock_timestamp(); RETURN NEW; END $$;
CREATE TRIGGER note_data BEFORE UPDATE OF tally ON ingestion.file_tracker
    FOR EACH ROW WHEN (OLD.open) EXECUTE FUNCTION cubemill.note_data();

-- Files and runs that have ended and are yet to be announced. An end and its row here commit together.
CREATE TABLE cubemill.endings (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ending jsonb NOT NULL
);

-- Runs by how long they took. Unlike the runs themselves, these are never forgotten.
CREATE TABLE cubemill.run_totals (
    pipeline_name text,
    spec_ids bigint[],
    status text,
    at_most float8,  -- seconds: a power of two
    runs bigint NOT NULL,
    seconds float8 NOT NULL,
    PRIMARY KEY (pipeline_name, spec_ids, status, at_most)
);

CREATE FUNCTION cubemill.file_ended() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO cubemill.endings (ending) VALUES (jsonb_build_object(
        'of', 'file', 'pid', NEW.pid, 'file_name', NEW.uploaded_file_name, 'spec', NEW.ingestion_name,
        'sender', NEW.sender, 'status', NEW.file_status, 'accepted', NEW.processed_data_count,
        'rejected', NEW.error_data_count, 'ended_at', NEW.updated_at
    ));
    RETURN NULL;
END $$;
CREATE TRIGGER file_ended AFTER UPDATE OF file_status ON ingestion.file_tracker
    FOR EACH ROW WHEN (NEW.file_status <> OLD.file_status AND NEW.file_status IN ('Archived', 'Error', 'Deleted'))
    EXECUTE FUNCTION cubemill.file_ended();

CREATE FUNCTION cubemill.run_ended() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    took float8 = greatest(extract(epoch FROM NEW.finished_at - NEW.started_at), 0.001);
BEGIN
    INSERT INTO cubemill.endings (ending) VALUES (jsonb_build_object(
        'of', 'run', 'run_id', NEW.run_id, 'pipeline', NEW.pipeline_name, 'trigger', NEW.trigger,
        'status', NEW.status, 'files', NEW.files, 'rows', NEW.rows, 'failed_files', cardinality(NEW.errors),
        'seconds', took, 'ended_at', NEW.finished_at
    ));
    INSERT INTO cubemill.run_totals AS total
    VALUES (NEW.pipeline_name, NEW.spec_ids, NEW.status, 2 ^ ceil(ln(took) / ln(2)), 1, took)
    ON CONFLICT ON CONSTRAINT run_totals_pkey DO UPDATE SET runs = total.runs + 1, seconds = total.seconds + took;
    RETURN NULL;
END $$;
CREATE TRIGGER run_ended AFTER UPDATE OF status ON cubemill.runs
    FOR EACH ROW WHEN (OLD.status = 'running' AND NEW.status <> 'running') EXECUTE FUNCTION cubemill.run_ended();

-- Alerts that the webhook has yet to take.
CREATE TABLE cubemill.alerts (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    body json NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    due_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON cubemill.alerts (due_at);

-- The start of each spec's latest silence that has been announced.
CREATE TABLE cubemill.silences (
    spec_id bigint PRIMARY KEY REFERENCES cubemill.specs ON DELETE CASCADE,
    since timestamptz NOT NULL
);

-- The local folders whose turn has come to be moved to the archive's bucket.
CREATE TABLE cubemill.shipments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    folder text NOT NULL UNIQUE
);
CREATE TABLE cubemill.shipping_schedules (LIKE cubemill.schedules INCLUDING ALL);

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

CREATE TABLE cubemill.extractors (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL
);
CREATE UNIQUE INDEX ON cubemill.extractors (lower(name));

CREATE TABLE cubemill.extractor_versions (
    extractor_id bigint NOT NULL REFERENCES cubemill.extractors ON DELETE CASCADE,
    version integer NOT NULL,
    description text NOT NULL,
    steps jsonb NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (extractor_id, version)
);

CREATE TABLE cubemill.extractor_tags (
    extractor_id bigint NOT NULL,
    tag text NOT NULL,
    version integer NOT NULL,
    PRIMARY KEY (extractor_id, tag),
    FOREIGN KEY (extractor_id, version) REFERENCES cubemill.extractor_versions ON DELETE CASCADE
);
