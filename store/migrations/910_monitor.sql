ALTER TABLE ingestion.file_tracker
    ADD last_data_at timestamptz NOT NULL DEFAULT now(),  -- when it was received, or its latest JSON request was
    ADD expired_at timestamptz;                           -- when the retention period removed its parts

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
