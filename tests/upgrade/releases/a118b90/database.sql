--
-- PostgreSQL database dump
--

\restrict snapshot

-- Dumped from database version 18.6
-- Dumped by pg_dump version 18.6

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET transaction_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: cubemill; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA cubemill;


--
-- Name: cubemill_workings; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA cubemill_workings;


--
-- Name: ingestion; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA ingestion;


--
-- Name: file_ended(); Type: FUNCTION; Schema: cubemill; Owner: -
--

CREATE FUNCTION cubemill.file_ended() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO cubemill.endings (ending) VALUES (jsonb_build_object(
        'of', 'file', 'pid', NEW.pid, 'file_name', NEW.uploaded_file_name, 'spec', NEW.ingestion_name,
        'sender', NEW.sender, 'status', NEW.file_status, 'accepted', NEW.processed_data_count,
        'rejected', NEW.error_data_count, 'ended_at', NEW.updated_at
    ));
    RETURN NULL;
END $$;


--
-- Name: loading(text); Type: FUNCTION; Schema: cubemill; Owner: -
--

CREATE FUNCTION cubemill.loading(setting text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$ SELECT current_setting('cubemill.' || setting)::bigint $$;


--
-- Name: new_edition(); Type: FUNCTION; Schema: cubemill; Owner: -
--

CREATE FUNCTION cubemill.new_edition() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN UPDATE cubemill.edition SET id = gen_random_uuid(); RETURN NULL; END $$;


--
-- Name: note_data(); Type: FUNCTION; Schema: cubemill; Owner: -
--

CREATE FUNCTION cubemill.note_data() RETURNS trigger
    LANGUAGE plpgsql
    AS $$ BEGIN NEW.last_data_at = clock_timestamp(); RETURN NEW; END $$;


--
-- Name: run_ended(); Type: FUNCTION; Schema: cubemill; Owner: -
--

CREATE FUNCTION cubemill.run_ended() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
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


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: alerts; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.alerts (
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    body json NOT NULL,
    attempts integer DEFAULT 0 NOT NULL,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    due_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: audit; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.audit (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    details jsonb NOT NULL,
    outcome text NOT NULL
);


--
-- Name: audit_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.audit ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.audit_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: credentials; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.credentials (
    id bigint NOT NULL,
    name text NOT NULL,
    description text,
    sealed jsonb NOT NULL,
    owner text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: credentials_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.credentials ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.credentials_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: edition; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.edition (
    id uuid NOT NULL
);


--
-- Name: endings; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.endings (
    id bigint NOT NULL,
    ending jsonb NOT NULL
);


--
-- Name: endings_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.endings ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.endings_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: extractor_tags; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.extractor_tags (
    extractor_id bigint NOT NULL,
    tag text NOT NULL,
    version integer NOT NULL
);


--
-- Name: extractor_versions; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.extractor_versions (
    extractor_id bigint NOT NULL,
    version integer NOT NULL,
    description text NOT NULL,
    steps jsonb NOT NULL,
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: extractors; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.extractors (
    id bigint NOT NULL,
    name text NOT NULL
);


--
-- Name: extractors_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.extractors ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.extractors_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: misses; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.misses (
    pull_id bigint NOT NULL,
    path text NOT NULL,
    error text,
    duplicate_of bigint,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);


--
-- Name: pulls; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.pulls (
    id bigint NOT NULL,
    source_id bigint NOT NULL,
    trigger text NOT NULL,
    path text,
    attempts integer DEFAULT 0 NOT NULL,
    stopping boolean DEFAULT false NOT NULL,
    listed integer,
    unsettled integer,
    error text,
    created_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    started_at timestamp with time zone,
    finished_at timestamp with time zone
);


--
-- Name: file_tracker; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.file_tracker (
    pid bigint NOT NULL,
    uploaded_file_name text NOT NULL,
    system_file_name text NOT NULL,
    ingestion_type text NOT NULL,
    ingestion_name text NOT NULL,
    file_status text NOT NULL,
    filesize bigint GENERATED ALWAYS AS (((tally -> 'original_size'::text))::bigint) STORED,
    processed_data_count bigint GENERATED ALWAYS AS (((tally -> 'accepted'::text))::bigint) STORED,
    error_data_count bigint GENERATED ALWAYS AS (((tally -> 'rejected'::text))::bigint) STORED,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL,
    last_data_at timestamp with time zone DEFAULT now() NOT NULL,
    expired_at timestamp with time zone,
    spec_id bigint,
    version integer NOT NULL,
    "position" bigint NOT NULL,
    sender text NOT NULL,
    sends_only boolean NOT NULL,
    tally jsonb NOT NULL,
    open boolean NOT NULL,
    held boolean DEFAULT false NOT NULL,
    filed boolean DEFAULT true NOT NULL,
    digest bytea,
    options jsonb NOT NULL,
    force boolean NOT NULL,
    replaces bigint,
    parent bigint,
    source_id bigint,
    source_path text,
    pull_id bigint,
    snapshot bigint,
    staged boolean NOT NULL,
    checks integer DEFAULT 0 NOT NULL,
    checkers text[] DEFAULT '{}'::text[] NOT NULL,
    error text,
    notes text[] DEFAULT '{}'::text[] NOT NULL,
    history jsonb NOT NULL
);


--
-- Name: fetches; Type: VIEW; Schema: cubemill; Owner: -
--

CREATE VIEW cubemill.fetches AS
 SELECT file_tracker.source_id,
    file_tracker.pull_id,
    file_tracker.source_path AS path,
    file_tracker.pid,
    NULL::bigint AS duplicate_of,
    file_tracker.file_status,
    file_tracker.error,
    file_tracker.created_at,
    file_tracker.filesize AS size,
        CASE
            WHEN (file_tracker.error IS NULL) THEN file_tracker.processed_data_count
            ELSE (0)::bigint
        END AS records,
    file_tracker.error_data_count AS errors,
        CASE
            WHEN (file_tracker.error IS NOT NULL) THEN 'ERROR'::text
            WHEN (file_tracker.file_status = 'Uploaded'::text) THEN 'NOT_STARTED'::text
            WHEN (file_tracker.file_status = ANY (ARRAY['Upload_in_progress'::text, 'Processing'::text])) THEN 'IN_PROGRESS'::text
            WHEN (file_tracker.error_data_count > 0) THEN 'PARTIAL'::text
            ELSE 'COMPLETE'::text
        END AS status
   FROM ingestion.file_tracker
UNION ALL
 SELECT pull.source_id,
    pull.id AS pull_id,
    miss.path,
    NULL::bigint AS pid,
    miss.duplicate_of,
    NULL::text AS file_status,
    miss.error,
    miss.created_at,
    0 AS size,
    0 AS records,
    0 AS errors,
        CASE
            WHEN (miss.error IS NULL) THEN 'COMPLETE'::text
            ELSE 'ERROR'::text
        END AS status
   FROM (cubemill.misses miss
     JOIN cubemill.pulls pull ON ((pull.id = miss.pull_id)));


--
-- Name: idempotency_keys; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.idempotency_keys (
    spec_id bigint NOT NULL,
    sender text NOT NULL,
    key text NOT NULL,
    digest bytea NOT NULL,
    receipt json NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: marks; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.marks (
    source_id bigint NOT NULL,
    target text NOT NULL,
    path text NOT NULL,
    spec_id bigint,
    version text,
    digest bytea,
    cursor json,
    last_run timestamp with time zone
);


--
-- Name: migrations; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.migrations (
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now()
);


--
-- Name: pids; Type: SEQUENCE; Schema: cubemill; Owner: -
--

CREATE SEQUENCE cubemill.pids
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: pipelines; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.pipelines (
    name text NOT NULL,
    pipeline_type text NOT NULL,
    steps jsonb NOT NULL,
    spec_ids bigint[] NOT NULL
);


--
-- Name: polls; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.polls (
    name text CONSTRAINT schedules_name_not_null NOT NULL,
    scheduled_at text CONSTRAINT schedules_scheduled_at_not_null NOT NULL,
    timezone text CONSTRAINT schedules_timezone_not_null NOT NULL,
    paused boolean CONSTRAINT schedules_paused_not_null NOT NULL,
    next_run timestamp with time zone
);


--
-- Name: pulls_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.pulls ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.pulls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: run_totals; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.run_totals (
    pipeline_name text NOT NULL,
    spec_ids bigint[] NOT NULL,
    status text NOT NULL,
    at_most double precision NOT NULL,
    runs bigint NOT NULL,
    seconds double precision NOT NULL
);


--
-- Name: runs; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.runs (
    run_id bigint NOT NULL,
    pipeline_name text NOT NULL,
    trigger text NOT NULL,
    spec_ids bigint[] NOT NULL,
    last_pid bigint NOT NULL,
    only_pids bigint[],
    status text DEFAULT 'running'::text NOT NULL,
    files integer DEFAULT 0 NOT NULL,
    rows bigint DEFAULT 0 NOT NULL,
    datasets jsonb DEFAULT '[]'::jsonb NOT NULL,
    errors text[] DEFAULT '{}'::text[] NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    finished_at timestamp with time zone
);


--
-- Name: runs_run_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.runs ALTER COLUMN run_id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.runs_run_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: sampled_rows; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.sampled_rows (
    hash bigint NOT NULL,
    pid bigint NOT NULL
);


--
-- Name: samples; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.samples (
    pid bigint NOT NULL,
    spec_id bigint NOT NULL,
    hasher bigint NOT NULL,
    hashes bytea NOT NULL,
    rows bigint NOT NULL
);
ALTER TABLE ONLY cubemill.samples ALTER COLUMN hashes SET STORAGE EXTERNAL;


--
-- Name: schedules; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.schedules (
    name text NOT NULL,
    scheduled_at text NOT NULL,
    timezone text NOT NULL,
    paused boolean NOT NULL,
    next_run timestamp with time zone
);


--
-- Name: shipments; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.shipments (
    id bigint NOT NULL,
    folder text NOT NULL
);


--
-- Name: shipments_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.shipments ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.shipments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: shipping_schedules; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.shipping_schedules (
    name text CONSTRAINT schedules_name_not_null NOT NULL,
    scheduled_at text CONSTRAINT schedules_scheduled_at_not_null NOT NULL,
    timezone text CONSTRAINT schedules_timezone_not_null NOT NULL,
    paused boolean CONSTRAINT schedules_paused_not_null NOT NULL,
    next_run timestamp with time zone
);


--
-- Name: sign_in_codes; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.sign_in_codes (
    digest bytea NOT NULL,
    expires_at timestamp with time zone NOT NULL
);


--
-- Name: silences; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.silences (
    spec_id bigint NOT NULL,
    since timestamp with time zone NOT NULL
);


--
-- Name: snapshots; Type: SEQUENCE; Schema: cubemill; Owner: -
--

CREATE SEQUENCE cubemill.snapshots
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;


--
-- Name: sources; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.sources (
    id bigint NOT NULL,
    name text NOT NULL,
    definition json NOT NULL,
    credentials_id bigint,
    after_id bigint,
    status text DEFAULT 'INIT'::text NOT NULL,
    owner text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    updated_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: sources_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.sources ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.sources_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: spec_versions; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.spec_versions (
    spec_id bigint NOT NULL,
    version integer NOT NULL,
    definition json NOT NULL,
    document json NOT NULL,
    comment text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);


--
-- Name: specs; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.specs (
    id bigint NOT NULL,
    table_name text NOT NULL,
    version integer NOT NULL,
    definition json NOT NULL
);


--
-- Name: specs_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.specs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.specs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: tokens; Type: TABLE; Schema: cubemill; Owner: -
--

CREATE TABLE cubemill.tokens (
    id bigint NOT NULL,
    digest bytea NOT NULL,
    name text NOT NULL,
    role text NOT NULL,
    projects text[],
    created_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked_at timestamp with time zone
);


--
-- Name: tokens_id_seq; Type: SEQUENCE; Schema: cubemill; Owner: -
--

ALTER TABLE cubemill.tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME cubemill.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: 12_replaced; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."12_replaced" (
    subject text,
    _file_id bigint,
    _version bigint,
    _row bigint
);


--
-- Name: 13_replaced; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."13_replaced" (
    district text,
    budget numeric,
    posts bigint,
    approved boolean,
    details jsonb,
    _file_id bigint,
    _version bigint,
    _row bigint
);


--
-- Name: 14_replaced; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."14_replaced" (
    block text,
    zone text,
    _file_id bigint,
    _version bigint,
    _row bigint
);


--
-- Name: 16_lookup_0; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."16_lookup_0" (
    _key_0 text,
    zone text,
    _ambiguous boolean
);


--
-- Name: 1_replaced; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."1_replaced" (
    school_id text,
    district text,
    _file_id bigint,
    _version bigint,
    _row bigint
);


--
-- Name: 2_replaced; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."2_replaced" (
    date date,
    school_id text,
    present bigint,
    marked bigint,
    _file_id bigint,
    _version bigint,
    _row bigint,
    remark text
);


--
-- Name: 3_lookup_0; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."3_lookup_0" (
    _key_0 text,
    district text,
    _ambiguous boolean
);


--
-- Name: 3_tally_5; Type: TABLE; Schema: cubemill_workings; Owner: -
--

CREATE TABLE cubemill_workings."3_tally_5" (
    month date,
    district text,
    _value text,
    _rows bigint
);


--
-- Name: arrival; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.arrival (
    at timestamp with time zone,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: arrival_by_day; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.arrival_by_day (
    day date,
    n bigint,
    _rows bigint
);


--
-- Name: arrival_by_month; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.arrival_by_month (
    month date,
    n bigint,
    _rows bigint
);


--
-- Name: attendance; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.attendance (
    date date,
    school_id text,
    present bigint,
    marked bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text),
    remark text
);


--
-- Name: attendance_by_district; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.attendance_by_district (
    month date,
    district text,
    present numeric,
    marked numeric,
    percentage numeric,
    mean numeric,
    fewest bigint,
    most bigint,
    schools bigint,
    full_days bigint,
    _rows bigint,
    _count_0 bigint,
    _count_1 bigint,
    _sum_2 numeric,
    _count_2 bigint
);


--
-- Name: attendance_by_year; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.attendance_by_year (
    year date,
    present numeric,
    _rows bigint,
    _count_0 bigint
);


--
-- Name: block; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.block (
    block text,
    zone text,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: book; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.book (
    title text,
    copies bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: enrolment; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.enrolment (
    pupils bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: enrolment_total; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.enrolment_total (
    pupils numeric,
    _rows bigint,
    _count_0 bigint
);


--
-- Name: fee; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.fee (
    paid_on date,
    amount numeric,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: fee_total; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.fee_total (
    amount numeric,
    _rows bigint,
    _count_0 bigint
);


--
-- Name: fine; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.fine (
    paid_on date,
    amount numeric,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: login; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.login (
    at timestamp with time zone,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: login_by_day; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.login_by_day (
    day date,
    n bigint,
    _rows bigint
);


--
-- Name: login_by_month; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.login_by_month (
    month date,
    n bigint,
    _rows bigint
);


--
-- Name: mark; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.mark (
    id bigint,
    mark bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: meal; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.meal (
    school_id text,
    served bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: meal_by_school; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.meal_by_school (
    school_id text,
    total numeric,
    _rows bigint,
    _count_0 bigint
);


--
-- Name: reading; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.reading (
    meter text,
    units numeric,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: school; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.school (
    school_id text,
    district text,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: snack; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.snack (
    school_id text,
    served bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: subject; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.subject (
    subject text,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: target; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.target (
    district text,
    budget numeric,
    posts bigint,
    approved boolean,
    details jsonb,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: transfer; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.transfer (
    pupils bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: users_own_view; Type: VIEW; Schema: ingestion; Owner: -
--

CREATE VIEW ingestion.users_own_view AS
 SELECT school_id,
    present
   FROM ingestion.attendance;


--
-- Name: visit; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.visit (
    block text,
    visits bigint,
    _file_id bigint DEFAULT cubemill.loading('_file_id'::text),
    _version bigint DEFAULT cubemill.loading('_version'::text)
);


--
-- Name: visit_by_block; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.visit_by_block (
    block text,
    visits numeric,
    _rows bigint,
    _count_0 bigint
);


--
-- Name: visit_by_zone; Type: TABLE; Schema: ingestion; Owner: -
--

CREATE TABLE ingestion.visit_by_zone (
    zone text,
    visits numeric,
    _rows bigint,
    _count_0 bigint
);


--
-- Data for Name: alerts; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.alerts (id, body, attempts, created_at, due_at) FROM stdin;
\.


--
-- Data for Name: audit; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.audit (id, at, actor, action, subject, details, outcome) FROM stdin;
1	2027-01-05 07:55:10.239497+00	admin	token.create	clerk	{"role": "ingest", "projects": ["north"]}	done
2	2027-01-05 07:55:10.255225+00	admin	token.create	other-clerk	{"role": "ingest", "projects": ["north"]}	done
3	2027-01-05 07:55:10.260908+00	admin	token.create	analyst	{"role": "reader", "projects": ["south"], "expires_at": "2099-01-01T00:00:00Z"}	done
4	2027-01-05 07:55:10.263758+00	admin	token.create	editor	{"role": "editor"}	done
5	2027-01-05 07:55:10.267288+00	admin	token.create	revoked	{"role": "admin"}	done
6	2027-01-05 07:55:10.271413+00	admin	token.revoke	revoked	{}	done
7	2027-01-05 07:55:10.277277+00	admin	spec.create	school	{}	done
8	2027-01-05 07:55:10.305599+00	admin	spec.create	attendance	{}	done
9	2027-01-05 07:55:10.329922+00	admin	spec.create	attendance_by_district	{}	done
10	2027-01-05 07:55:10.366419+00	admin	spec.create	attendance_by_year	{}	done
11	2027-01-05 07:55:10.421778+00	admin	pipeline.run	school_pipeline	{}	done
12	2027-01-05 07:55:10.536998+00	admin	pipeline.run	school_pipeline	{}	done
13	2027-01-05 07:55:10.653775+00	admin	pipeline.run	attendance_pipeline	{}	done
14	2027-01-05 07:55:10.727006+00	admin	spec.update	attendance	{}	done
15	2027-01-05 07:55:10.762279+00	admin	pipeline.run	attendance_pipeline	{}	done
16	2027-01-05 07:55:10.888689+00	admin	spec.create	meal	{}	done
17	2027-01-05 07:55:10.906278+00	admin	spec.create	meal_by_school	{}	done
18	2027-01-05 07:55:10.920596+00	admin	pipeline.create	meals	{"pipeline_type": "ingest_to_db"}	done
19	2027-01-05 07:55:10.966733+00	admin	pipeline.run	meal_pipeline	{}	done
20	2027-01-05 07:55:11.033914+00	admin	file.replace	5	{"file_name": "replacement.csv", "ingestion_name": "meal"}	done
21	2027-01-05 07:55:11.049581+00	admin	pipeline.run	meal_pipeline	{}	done
22	2027-01-05 07:55:11.134032+00	admin	pipeline.run	meal_pipeline	{}	done
23	2027-01-05 07:55:11.19768+00	admin	file.delete	7	{}	done
24	2027-01-05 07:55:11.212362+00	admin	spec.create	snack	{}	done
25	2027-01-05 07:55:11.240251+00	admin	pipeline.run	snack_pipeline	{}	done
26	2027-01-05 07:55:11.315944+00	admin	spec.create	fee	{"projects": ["north"]}	done
27	2027-01-05 07:55:11.334889+00	admin	spec.create	fee_total	{}	done
28	2027-01-05 07:55:11.50626+00	admin	pipeline.run	fee_pipeline	{}	done
29	2027-01-05 07:55:11.619108+00	admin	spec.create	fine	{}	done
30	2027-01-05 07:55:11.723903+00	admin	spec.create	subject	{}	done
31	2027-01-05 07:55:11.753335+00	admin	pipeline.run	subject_pipeline	{}	done
32	2027-01-05 07:55:11.835567+00	admin	pipeline.run	subject_pipeline	{}	done
33	2027-01-05 07:55:11.910252+00	admin	spec.create	target	{"projects": ["south"]}	done
34	2027-01-05 07:55:11.947952+00	admin	pipeline.run	target_pipeline	{}	done
35	2027-01-05 07:55:12.01338+00	admin	spec.create	block	{}	done
36	2027-01-05 07:55:12.035441+00	admin	spec.create	visit	{}	done
37	2027-01-05 07:55:12.060185+00	admin	spec.create	visit_by_zone	{}	done
38	2027-01-05 07:55:12.09265+00	admin	spec.create	visit_by_block	{}	done
39	2027-01-05 07:55:12.143543+00	admin	pipeline.run	visit_by_zone_pipeline	{}	done
40	2027-01-05 07:55:12.231648+00	admin	pipeline.run	visit_by_zone_pipeline	{}	done
41	2027-01-05 07:55:12.332549+00	admin	pipeline.run	visit_by_zone_pipeline	{}	done
42	2027-01-05 07:55:12.406182+00	admin	spec.create	arrival	{}	done
43	2027-01-05 07:55:12.434827+00	admin	spec.create	login	{}	done
44	2027-01-05 07:55:12.453078+00	admin	spec.create	arrival_by_day	{}	done
45	2027-01-05 07:55:12.467566+00	admin	spec.create	arrival_by_month	{}	done
46	2027-01-05 07:55:12.485672+00	admin	spec.create	login_by_day	{}	done
47	2027-01-05 07:55:12.500186+00	admin	spec.create	login_by_month	{}	done
48	2027-01-05 07:55:12.526513+00	admin	pipeline.run	arrival_pipeline	{}	done
49	2027-01-05 07:55:12.621452+00	admin	pipeline.run	login_pipeline	{}	done
50	2027-01-05 07:55:12.698798+00	admin	spec.create	mark	{"schedule": "@arrival"}	done
51	2027-01-05 07:55:12.719377+00	admin	spec.create	book	{"schedule": "@arrival"}	done
52	2027-01-05 07:55:12.736987+00	admin	credentials.create	portal	{}	done
53	2027-01-05 07:55:12.761792+00	admin	source.create	marks	{"source_type": "rest", "poll_schedule": "0 0 6 1 1 ? 2070", "ingestion_name": "mark"}	done
54	2027-01-05 07:55:12.774651+00	admin	source.activate	1	{}	done
55	2027-01-05 07:55:13.314758+00	admin	source.create	books	{"source_type": "http", "poll_schedule": "0 0 6 1 1 ? 2070", "ingestion_name": "book"}	done
56	2027-01-05 07:55:13.327358+00	admin	source.activate	2	{}	done
57	2027-01-05 07:55:13.441504+00	admin	spec.create	enrolment	{}	done
58	2027-01-05 07:55:13.460173+00	admin	spec.create	enrolment_total	{}	done
59	2027-01-05 07:55:13.474767+00	admin	spec.create	transfer	{}	done
60	2027-01-05 07:55:13.638102+00	admin	file.move	held.csv	{"status": "Processing", "ingestion_name": "enrolment"}	done
61	2027-01-05 07:55:13.654041+00	admin	schedule.set	transfer_pipeline	{"timezone": "Asia/Kolkata", "scheduled_at": "0 0 6 1 1 ? 2070"}	done
62	2027-01-05 07:55:13.665555+00	admin	schedule.set	meals	{"scheduled_at": "0 19 * * 1-5"}	done
63	2027-01-05 07:55:13.675436+00	admin	schedule.pause	meals	{}	done
64	2027-01-05 07:55:13.683325+00	admin	spec.create	reading	{"projects": ["north"]}	done
\.


--
-- Data for Name: credentials; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.credentials (id, name, description, sealed, owner, created_at, updated_at) FROM stdin;
1	portal	\N	{"token": "gAAAAABrPKHgU1swDg7PJXk33vgi8eGDffP32iBvgVnRRlzOjbe5gpoYHfc8G0DR8VXOe1ddABL7qLzGvBSY-qnGbrBR1VAXINmzrzBkMYO33WzizK7cVYE="}	admin	2027-01-05 07:55:12.741091+00	2027-01-05 07:55:12.741091+00
\.


--
-- Data for Name: edition; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.edition (id) FROM stdin;
a53e2c4b-b33a-4fd2-87ec-768e9cdd4fb4
\.


--
-- Data for Name: endings; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.endings (id, ending) FROM stdin;
\.


--
-- Data for Name: extractor_tags; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.extractor_tags (extractor_id, tag, version) FROM stdin;
\.


--
-- Data for Name: extractor_versions; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.extractor_versions (extractor_id, version, description, steps, created_by, created_at) FROM stdin;
\.


--
-- Data for Name: extractors; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.extractors (id, name) FROM stdin;
\.


--
-- Data for Name: idempotency_keys; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.idempotency_keys (spec_id, sender, key, digest, receipt, created_at) FROM stdin;
29	clerk#1	reading-1	\\x126fd60b5dce93f68e8f0e39d0320890e77f21779d57fc78fa32866b757e04ad	{"valid":1,"invalid":1,"faults":[{"path":[1,"units"],"keyword":"type","message":"must be number","subject":null}],"notes":[],"pid":29}	2027-01-05 07:55:13.736549+00
\.


--
-- Data for Name: marks; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.marks (source_id, target, path, spec_id, version, digest, cursor, last_run) FROM stdin;
1	mark		24	\N	\\xf189d411dc74cba17adcaffe2bef59cdcb357e26c8c92a2afdaf00083033771f	{"last_run":"2027-01-05T07:55:13Z","memory":{"cursor_field":"id","id_field":null,"kind":"number","floor":"2","marks":{"2":["0a9d404b6c35a89d07c4"]}}}	2027-01-05 07:55:13.161227+00
2	book	books.csv	25	\N	\\xa62a3ed80869c8a38fde0527fd711d3d9a5864c09975b3c963bae01c5862ed4f	\N	\N
2	book		25	\N	\N	\N	2027-01-05 07:55:13.337223+00
\.


--
-- Data for Name: migrations; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.migrations (name, applied_at) FROM stdin;
001_initial	2027-01-05 07:55:10.014645+00
\.


--
-- Data for Name: misses; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.misses (pull_id, path, error, duplicate_of, created_at) FROM stdin;
\.


--
-- Data for Name: pipelines; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.pipelines (name, pipeline_type, steps, spec_ids) FROM stdin;
school_pipeline	dimension_to_db	[{"dimension_name": "school"}]	{1}
attendance_pipeline	ingest_to_db	[{"event_name": "attendance"}]	{2}
attendance_by_district_pipeline	dataset_to_db	[{"dataset_name": "attendance_by_district"}]	{3}
attendance_by_year_pipeline	dataset_to_db	[{"dataset_name": "attendance_by_year"}]	{4}
meal_pipeline	ingest_to_db	[{"event_name": "meal"}]	{6}
meal_by_school_pipeline	dataset_to_db	[{"dataset_name": "meal_by_school"}]	{7}
meals	ingest_to_db	[{"event_name": "meal", "dataset_name": "meal_by_school"}]	{6,7}
snack_pipeline	ingest_to_db	[{"event_name": "snack"}]	{8}
fee_pipeline	ingest_to_db	[{"event_name": "fee"}]	{9}
fee_total_pipeline	dataset_to_db	[{"dataset_name": "fee_total"}]	{10}
fine_pipeline	ingest_to_db	[{"event_name": "fine"}]	{11}
subject_pipeline	dimension_to_db	[{"dimension_name": "subject"}]	{12}
target_pipeline	dataset_to_db	[{"dataset_name": "target"}]	{13}
block_pipeline	dimension_to_db	[{"dimension_name": "block"}]	{14}
visit_pipeline	ingest_to_db	[{"event_name": "visit"}]	{15}
visit_by_zone_pipeline	dataset_to_db	[{"dataset_name": "visit_by_zone"}]	{16}
visit_by_block_pipeline	dataset_to_db	[{"dataset_name": "visit_by_block"}]	{17}
arrival_pipeline	ingest_to_db	[{"event_name": "arrival"}]	{18}
login_pipeline	ingest_to_db	[{"event_name": "login"}]	{19}
arrival_by_day_pipeline	dataset_to_db	[{"dataset_name": "arrival_by_day"}]	{20}
arrival_by_month_pipeline	dataset_to_db	[{"dataset_name": "arrival_by_month"}]	{21}
login_by_day_pipeline	dataset_to_db	[{"dataset_name": "login_by_day"}]	{22}
login_by_month_pipeline	dataset_to_db	[{"dataset_name": "login_by_month"}]	{23}
mark_pipeline	ingest_to_db	[{"event_name": "mark"}]	{24}
book_pipeline	ingest_to_db	[{"event_name": "book"}]	{25}
enrolment_pipeline	ingest_to_db	[{"event_name": "enrolment"}]	{26}
enrolment_total_pipeline	dataset_to_db	[{"dataset_name": "enrolment_total"}]	{27}
transfer_pipeline	ingest_to_db	[{"event_name": "transfer"}]	{28}
reading_pipeline	ingest_to_db	[{"event_name": "reading"}]	{29}
\.


--
-- Data for Name: polls; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.polls (name, scheduled_at, timezone, paused, next_run) FROM stdin;
1	0 0 6 1 1 ? 2070	UTC	f	2070-01-01 06:00:00+00
2	0 0 6 1 1 ? 2070	UTC	f	2070-01-01 06:00:00+00
\.


--
-- Data for Name: pulls; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.pulls (id, source_id, trigger, path, attempts, stopping, listed, unsettled, error, created_at, started_at, finished_at) FROM stdin;
1	1	activate	\N	1	f	\N	\N	\N	2027-01-05 07:55:13.155336+00	2027-01-05 07:55:13.163055+00	2027-01-05 07:55:13.232301+00
2	2	activate	\N	1	f	1	0	\N	2027-01-05 07:55:13.333738+00	2027-01-05 07:55:13.337923+00	2027-01-05 07:55:13.3722+00
\.


--
-- Data for Name: run_totals; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.run_totals (pipeline_name, spec_ids, status, at_most, runs, seconds) FROM stdin;
school_pipeline	{1}	completed	0.125	2	0.157099
attendance_pipeline	{2}	completed	0.0625	1	0.060866
attendance_pipeline	{2}	completed	0.125	1	0.10246
meal_pipeline	{6}	completed	0.0625	3	0.14799800000000002
snack_pipeline	{8}	completed	0.0625	1	0.054141
fee_pipeline	{9}	completed	0.125	1	0.101925
subject_pipeline	{12}	completed	0.0625	2	0.109434
target_pipeline	{13}	completed	0.0625	1	0.045237
visit_by_zone_pipeline	{14,15}	completed	0.0625	3	0.180097
arrival_pipeline	{18}	completed	0.125	1	0.071253
login_pipeline	{19}	completed	0.125	1	0.065435
mark_pipeline	{24}	completed	0.0625	1	0.043568
book_pipeline	{25}	completed	0.03125	1	0.026534
\.


--
-- Data for Name: runs; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.runs (run_id, pipeline_name, trigger, spec_ids, last_pid, only_pids, status, files, rows, datasets, errors, started_at, finished_at) FROM stdin;
1	school_pipeline	request	{1}	1	\N	completed	1	3	[{"dataset": "attendance_by_district", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 0, "unmatched_keys": []}, {"dataset": "attendance_by_year", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 0, "unmatched_keys": []}]	{}	2027-01-05 07:55:10.434908+00	2027-01-05 07:55:10.502676+00
13	visit_by_zone_pipeline	request	{14,15}	17	\N	completed	2	2	[{"dataset": "visit_by_zone", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}, {"dataset": "visit_by_block", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:12.146015+00	2027-01-05 07:55:12.205409+00
2	school_pipeline	request	{1}	2	\N	completed	1	1	[{"dataset": "attendance_by_district", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 0, "unmatched_keys": []}, {"dataset": "attendance_by_year", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 0, "unmatched_keys": []}]	{}	2027-01-05 07:55:10.542694+00	2027-01-05 07:55:10.632025+00
8	snack_pipeline	request	{8}	8	\N	completed	1	120	[]	{}	2027-01-05 07:55:11.247243+00	2027-01-05 07:55:11.301384+00
3	attendance_pipeline	request	{2}	3	\N	completed	1	5	[{"dataset": "attendance_by_district", "ambiguous": 0, "unmatched": 1, "ambiguous_keys": [], "groups_written": 2, "unmatched_keys": [{"school_id": "00999"}]}, {"dataset": "attendance_by_year", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:10.65685+00	2027-01-05 07:55:10.717716+00
4	attendance_pipeline	request	{2}	4	\N	completed	1	1	[{"dataset": "attendance_by_district", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}, {"dataset": "attendance_by_year", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:10.773352+00	2027-01-05 07:55:10.875812+00
5	meal_pipeline	request	{6}	5	\N	completed	1	1	[{"dataset": "meal_by_school", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:10.976928+00	2027-01-05 07:55:11.023034+00
16	arrival_pipeline	request	{18}	22	\N	completed	1	2	[{"dataset": "arrival_by_day", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 2, "unmatched_keys": []}, {"dataset": "arrival_by_month", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 2, "unmatched_keys": []}]	{}	2027-01-05 07:55:12.530081+00	2027-01-05 07:55:12.601334+00
6	meal_pipeline	request	{6}	6	\N	completed	1	1	[{"dataset": "meal_by_school", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:11.051521+00	2027-01-05 07:55:11.105661+00
15	visit_by_zone_pipeline	request	{14,15}	21	\N	completed	2	2	[{"dataset": "visit_by_zone", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}, {"dataset": "visit_by_block", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:12.334284+00	2027-01-05 07:55:12.395653+00
7	meal_pipeline	request	{6}	7	\N	completed	1	1	[{"dataset": "meal_by_school", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:11.140203+00	2027-01-05 07:55:11.187955+00
9	fee_pipeline	request	{9}	11	\N	completed	3	3	[{"dataset": "fee_total", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 3, "unmatched_keys": []}]	{}	2027-01-05 07:55:11.510376+00	2027-01-05 07:55:11.612301+00
14	visit_by_zone_pipeline	request	{14,15}	19	\N	completed	2	2	[{"dataset": "visit_by_zone", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}, {"dataset": "visit_by_block", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 1, "unmatched_keys": []}]	{}	2027-01-05 07:55:12.234203+00	2027-01-05 07:55:12.293537+00
10	subject_pipeline	request	{12}	13	\N	completed	1	2	[]	{}	2027-01-05 07:55:11.760443+00	2027-01-05 07:55:11.811782+00
11	subject_pipeline	request	{12}	14	\N	completed	1	2	[]	{}	2027-01-05 07:55:11.839683+00	2027-01-05 07:55:11.897778+00
12	target_pipeline	request	{13}	15	\N	completed	1	2	[]	{}	2027-01-05 07:55:11.952578+00	2027-01-05 07:55:11.997815+00
17	login_pipeline	request	{19}	23	\N	completed	1	2	[{"dataset": "login_by_day", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 2, "unmatched_keys": []}, {"dataset": "login_by_month", "ambiguous": 0, "unmatched": 0, "ambiguous_keys": [], "groups_written": 2, "unmatched_keys": []}]	{}	2027-01-05 07:55:12.624617+00	2027-01-05 07:55:12.690052+00
18	mark_pipeline	arrival	{24}	24	\N	completed	1	2	[]	{}	2027-01-05 07:55:13.26551+00	2027-01-05 07:55:13.309078+00
19	book_pipeline	arrival	{25}	25	\N	completed	1	2	[]	{}	2027-01-05 07:55:13.405859+00	2027-01-05 07:55:13.432393+00
\.


--
-- Data for Name: sampled_rows; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.sampled_rows (hash, pid) FROM stdin;
-9198423757396893523	8
-9099304857392813849	8
-8958717053566893811	8
-8729409443365590695	8
-8173335477945799668	8
-8108777844978327949	8
-8107583197679462456	8
-7814673643866976661	8
-7608054086436354545	8
-7465798406497909780	8
-7135210482736638385	8
-7098350142896939150	8
-7039225376147840242	8
-6867495323152838338	8
-6554485404892986184	8
-6373451953630358323	8
-6333861762379815211	8
-6228258333208430552	8
-5809009477510688434	8
-5803011132707075833	8
-5587026787179141553	8
-5329495702933760486	8
-5011168491349058985	8
-4375391787512999033	8
-4359266477593966141	8
-4223613470512136090	8
-3979107318880924835	8
-3922131973422284999	8
-3883394410710380287	8
-3481712364659251289	8
-3412703144723631126	8
-3193907454054484836	8
-3176382333397467540	8
-3170239213038344907	8
-3132756625302263867	8
-2991529661528863997	8
-2972844341406058264	8
-2893201795980125892	8
-2577502341234964926	8
-2442671865236226381	8
-2301671385428030644	8
-2266253170917355118	8
-2034322615434915472	8
-1971094162971285204	8
-1936421515191713003	8
-1882142961810255138	8
-1783725274833603289	8
-1767851819048555699	8
-1340503170755868612	8
-1233917250787235416	8
-1003490458458572870	8
-997499321676341395	8
-868640907877926043	8
-749335380293718380	8
-741734277853047653	8
-526024820129414339	8
23096280379023058	8
339612745428820312	8
356626168194224712	8
391784544710337285	8
650213867471218048	8
661403843255511784	8
895102901133517485	8
1026722010248559227	8
1091770165443355290	8
1111726975084787390	8
1222702543233734569	8
1289013976179030306	8
1498870151476928263	8
1512935104768271613	8
1694293616162411868	8
1919519789536957723	8
2084910818046835452	8
2113275299529619723	8
2448845199138104197	8
3183839662543637739	8
3242840922817566429	8
3273198053422500623	8
3390923644971254788	8
3530334266520841078	8
3603872874984572655	8
3692400711541090343	8
3768343333795493258	8
3823867826863389536	8
4138866444572419760	8
4186387267792780440	8
4336620560029109487	8
4356954120318933355	8
4574912566786653882	8
4872767297136283039	8
4940402168636971478	8
4989059468325189371	8
5079052427770437015	8
5211888896632401558	8
5293693772320694941	8
5300755263760197063	8
5571592601547545986	8
5584599378243181692	8
5795338850507083078	8
5795557421668874284	8
5909020306141369691	8
6248556897050280713	8
6413184857758705250	8
6476001177024509691	8
6823563423890710101	8
7062383596870479077	8
7656889150282982805	8
7788835234906005891	8
7848505339875888165	8
7876887172163020405	8
8009134806163342588	8
8104224900917612263	8
8171944360830782546	8
8310473778452399699	8
8351402242511969574	8
8587625398739443618	8
8740866360183437427	8
8910917316062618237	8
8923495739951330414	8
8957272404295391044	8
\.


--
-- Data for Name: samples; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.samples (pid, spec_id, hasher, hashes, rows) FROM stdin;
8	8	-6514275334984074941	\\xad20d8f653a25880e7681d4071c6b8810d41e91a4e3eac8359e940955ce8da860c6cf1deaf7a928e735e821b83d5778fc8d7639b09147c8f6b8eb38db9b38c930f86001a1ec36a96ecc303a0e72764984fd6d6b2dea3fa9c72df485927987d9d0ee3cad8d0a54f9e3e91d19e63c1b1a0b804df5b40ca09a5cdd4d75637f38ca7d5e6eb0c499a19a828b8be6f0bc890a94e11195ca84062af07895bd71e9077af4f669807bde476b21a96a922e5d309b6575a82b3cec074ba875320e0597c47c3c349be293cc680c366c0911dedb562c55d0bf2c6f95ec7c8397ff621c0c991c901d1deca5b691bcaa767661e0d79aecfeab3e33692a4a3d09c349cb317f6acd36c7e04d31839ebd335e5d57d3b0c01d4c5671b85723686d4030b87659ff37bd6e838f681d255bed63c19159f4b48d9d742c6f3de46df3adcb3fec061e1e219de4c8be1d911d20ee092515e88bfa68ce07051750c5ca2c4e32c2940554d44a5e41503933be47220e5de52ccc0f248e1e52735a82850ef3ee74d2b1516235477e73cc8cfee779365eda8a99948cc3ee0eeba3715a8bee212f26ddfc9e3a62b28f2653b9050b2f7f1f394eef51771d399f59b94d6aa9ad4b4f53dc3258d362fb3f8d2de9fd3f10d520058e17a1cfe8bb6044852d3489cfdf20405a3f2b7f7e56f0580a5a74611060609e8aa528a4ac72d09ad227c9b580b6c0c7bbaf07f3aa63f0e9ae29e572ebf260fbef6252dcba56d0fa9d769237ce9f7102239aac0617fe31107df371f760ecd14fd64ee3f7606ff145c959230115783171bd5ae1a1481a31afcfa0cba5717ef1c0bf91135b0dc531d85238cecbb0bfc21eb8cb6eb4d452f2cdd16a453a3e2002d0f8bbf9549bc6c2d0404fcd616fb0e2f762b5d964f44fe30ef061f21498703322768ce4be20a3e338a7597ea4bd84b3460bb3c60871b1135b0e685491a35703998bc01250a09193aefcc30466cc52e3c6bd94834b002773cbafec995bd5a7d3f9fcdf22a0a8c9f43d6192dd598d58f44fb76d23c27b33c45979dd7e8456b7c4696ae9374565954489d62df5070fa7649c765b5e9d3109049829d6f98f345524d7c5c0dc98b7b804d46cd7ec1fa2d6d502cb8f3d1c4f46d505b55203ea90e015209c37f3f6455b75662269f4da6350059fbb68e59c260df59559e5affc72ab25ee5ac029776a0026295e5283f1dbc426a83619e0e6180176c250c0f01067eeb6c75a69b482653506dfc449507ac29266fe7ce11ff9bfd7770524c936f199468715386dae7debb5473269d53891724e673a29ffc0bcd5f2d777338e5bba4cb4d797d22ca3e16f0a97b6eb482c618a0d67b44976f46cb9f4e7c	120
\.


--
-- Data for Name: schedules; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.schedules (name, scheduled_at, timezone, paused, next_run) FROM stdin;
mark_pipeline	@arrival	UTC	f	\N
book_pipeline	@arrival	UTC	f	\N
transfer_pipeline	0 0 6 1 1 ? 2070	Asia/Kolkata	f	2070-01-01 00:30:00+00
meals	0 19 * * 1-5	UTC	t	\N
\.


--
-- Data for Name: shipments; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.shipments (id, folder) FROM stdin;
\.


--
-- Data for Name: shipping_schedules; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.shipping_schedules (name, scheduled_at, timezone, paused, next_run) FROM stdin;
\.


--
-- Data for Name: sign_in_codes; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.sign_in_codes (digest, expires_at) FROM stdin;
\.


--
-- Data for Name: silences; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.silences (spec_id, since) FROM stdin;
\.


--
-- Data for Name: sources; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.sources (id, name, definition, credentials_id, after_id, status, owner, created_at, updated_at) FROM stdin;
1	marks	{"name":"marks","description":null,"source_type":"rest","source_config":{"url":"http://source.invalid/marks","params":{"from":"{cursor}"},"cursor_field":"id","auth":{"type":"bearer"}},"data_credentials":1,"poll_schedule":"0 0 6 1 1 ? 2070","timezone":"UTC","after":null,"ingestion_type":"event","ingestion_name":"mark","mode":"INCREMENTAL","on_change":null,"allow_empty":false,"force":false,"read":{}}	1	\N	ACTIVE	admin	2027-01-05 07:55:12.763635+00	2027-01-05 07:55:12.777345+00
2	books	{"name":"books","description":null,"source_type":"http","source_config":{"url":"http://source.invalid/books.csv","auth":{"type":"bearer"}},"data_credentials":1,"poll_schedule":"0 0 6 1 1 ? 2070","timezone":"UTC","after":null,"ingestion_type":"event","ingestion_name":"book","mode":"INCREMENTAL","on_change":"replace","allow_empty":false,"force":false,"read":{}}	1	\N	ACTIVE	admin	2027-01-05 07:55:13.317076+00	2027-01-05 07:55:13.329178+00
\.


--
-- Data for Name: spec_versions; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.spec_versions (spec_id, version, definition, document, comment, created_at) FROM stdin;
1	1	{"kind":"dimension","name":"school","schema":{"type":"object","properties":{"school_id":{"type":"string"},"district":{"type":"string"}},"required":[]},"key":["school_id"],"read":{}}	{"dimension_name":"school","schema":{"type":"object","properties":{"school_id":{"type":"string"},"district":{"type":"string"}},"required":[]},"key":["school_id"]}	\N	2027-01-05 07:55:10.282146+00
2	1	{"kind":"event","name":"attendance","schema":{"type":"object","properties":{"date":{"type":"string","format":"date"},"school_id":{"type":"string"},"present":{"type":"integer"},"marked":{"type":"integer"}},"required":["date","school_id","present","marked"]},"key":["date","school_id"],"read":{}}	{"event_name":"attendance","schema":{"type":"object","properties":{"date":{"type":"string","format":"date"},"school_id":{"type":"string"},"present":{"type":"integer"},"marked":{"type":"integer"}},"required":["date","school_id","present","marked"]},"key":["date","school_id"]}	\N	2027-01-05 07:55:10.310339+00
3	1	{"kind":"dataset","name":"attendance_by_district","read":{},"source":"attendance","derivation":{"type":"Derivation","joins":[{"dimension":"school","using":["school_id"]}],"where":[],"groups":[{"column":"date","grain":"month"},{"column":"district","grain":null}],"measures":[{"type":"Aggregate","name":"present","function":"sum","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"marked","function":"sum","column":"marked","where":[],"none_as_zero":false},{"type":"Percent","name":"percentage","numerator":"present","denominator":"marked"},{"type":"Aggregate","name":"mean","function":"avg","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"fewest","function":"min","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"most","function":"max","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"schools","function":"count_distinct","column":"school_id","where":[],"none_as_zero":false},{"type":"Aggregate","name":"full_days","function":"count","column":null,"where":[{"column":"present","operator":">=","values":["40"]}],"none_as_zero":false}]}}	{"dataset_name":"attendance_by_district","from":"attendance","join":[{"dimension":"school","using":"school_id"}],"group_by":[{"month":"date"},"district"],"measures":{"present":{"sum":"present"},"marked":{"sum":"marked"},"percentage":{"percent":["present","marked"]},"mean":{"avg":"present"},"fewest":{"min":"present"},"most":{"max":"present"},"schools":{"count_distinct":"school_id"},"full_days":{"count":"*","where":{"present":{">=":40}}}}}	\N	2027-01-05 07:55:10.334375+00
4	1	{"kind":"dataset","name":"attendance_by_year","read":{},"source":"attendance_by_district","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"month","grain":"year"}],"measures":[{"type":"Aggregate","name":"present","function":"sum","column":"present","where":[],"none_as_zero":false}]}}	{"dataset_name":"attendance_by_year","from":"attendance_by_district","group_by":[{"year":"month"}],"measures":{"present":{"sum":"present"}}}	\N	2027-01-05 07:55:10.368186+00
2	2	{"kind":"event","name":"attendance","schema":{"type":"object","properties":{"date":{"type":"string","format":"date"},"school_id":{"type":"string"},"present":{"type":"integer"},"marked":{"type":"integer"},"remark":{"type":"string"}},"required":["date","school_id","present","marked"]},"key":["date","school_id"],"read":{}}	{"schema":{"type":"object","properties":{"date":{"type":"string","format":"date"},"school_id":{"type":"string"},"present":{"type":"integer"},"marked":{"type":"integer"},"remark":{"type":"string"}},"required":["date","school_id","present","marked"]},"comment":"Schools may add a remark"}	Schools may add a remark	2027-01-05 07:55:10.728861+00
6	1	{"kind":"event","name":"meal","schema":{"type":"object","properties":{"school_id":{"type":"string"},"served":{"type":"integer"}},"required":["school_id","served"]},"read":{}}	{"event_name":"meal","input":{"properties":{"event":{"type":"array","items":{"type":"object","properties":{"school_id":{"type":"string"},"served":{"type":"integer"}},"required":["school_id","served"]}}}}}	\N	2027-01-05 07:55:10.892385+00
7	1	{"kind":"dataset","name":"meal_by_school","schema":{"type":"object","properties":{"school_id":{"type":"string"},"total":{"type":"integer"}},"required":[]},"key":["school_id"],"read":{},"derivation":{"type":"CqubeRecipe","join":null,"group_by":["school_id"],"functions":["sum"],"columns":["served"],"table":null,"numerator":null,"denominator":null,"filter":null}}	{"dataset_name":"meal_by_school","input":{"properties":{"dataset":{"properties":{"items":{"type":"array","items":{"type":"object","properties":{"school_id":{"type":"string"},"total":{"type":"integer"}},"required":[]}},"group_by":["school_id"],"aggregate":{"properties":{"function":["sum"],"columns":{"items":{"properties":{"column":["served"]}}}}}}}}}}	\N	2027-01-05 07:55:10.910805+00
8	1	{"kind":"event","name":"snack","schema":{"type":"object","properties":{"school_id":{"type":"string"},"served":{"type":"integer"}},"required":["school_id","served"]},"read":{}}	{"event_name":"snack","input":{"properties":{"event":{"type":"array","items":{"type":"object","properties":{"school_id":{"type":"string"},"served":{"type":"integer"}},"required":["school_id","served"]}}}}}	\N	2027-01-05 07:55:11.216836+00
9	1	{"kind":"event","name":"fee","schema":{"type":"object","properties":{"paid_on":{"type":"string","format":"date"},"amount":{"type":"number"}},"required":["paid_on","amount"]},"read":{},"projects":["north"]}	{"program":"fee","input":{"type":"object","properties":{"paid_on":{"type":"string","format":"date"},"amount":{"type":"number"}},"required":["paid_on","amount"]},"projects":["north"]}	\N	2027-01-05 07:55:11.321441+00
10	1	{"kind":"dataset","name":"fee_total","read":{},"source":"fee","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[],"measures":[{"type":"Aggregate","name":"amount","function":"sum","column":"amount","where":[],"none_as_zero":false}]}}	{"dataset_name":"fee_total","from":"fee","measures":{"amount":{"sum":"amount"}}}	\N	2027-01-05 07:55:11.337318+00
11	1	{"kind":"event","name":"fine","schema":{"type":"object","properties":{"paid_on":{"type":"string","format":"date"},"amount":{"type":"number"}},"required":["paid_on","amount"]},"read":{}}	{"event_name":"fine","schema":{"type":"object","properties":{"paid_on":{"type":"string","format":"date"},"amount":{"type":"number"}},"required":["paid_on","amount"]}}	\N	2027-01-05 07:55:11.62167+00
12	1	{"kind":"dimension","name":"subject","schema":{"type":"object","properties":{"subject":{"type":"string"}},"required":[]},"read":{}}	{"program":"subject","input":{"type":"object","properties":{"subject":{"type":"string"}},"required":[]}}	\N	2027-01-05 07:55:11.728343+00
13	1	{"kind":"dataset","name":"target","schema":{"type":"object","properties":{"district":{"type":"string"},"budget":{"type":"number"},"posts":{"type":"integer"},"approved":{"type":"boolean"},"details":{"type":"object"}},"required":[]},"key":["district"],"read":{},"projects":["south"]}	{"dataset_name":"target","schema":{"type":"object","properties":{"district":{"type":"string"},"budget":{"type":"number"},"posts":{"type":"integer"},"approved":{"type":"boolean"},"details":{"type":"object"}},"required":[]},"key":["district"],"projects":["south"]}	\N	2027-01-05 07:55:11.915994+00
14	1	{"kind":"dimension","name":"block","schema":{"type":"object","properties":{"block":{"type":"string"},"zone":{"type":"string"}},"required":[]},"key":["block"],"read":{}}	{"dimension_name":"block","schema":{"type":"object","properties":{"block":{"type":"string"},"zone":{"type":"string"}},"required":[]},"key":["block"]}	\N	2027-01-05 07:55:12.021008+00
15	1	{"kind":"event","name":"visit","schema":{"type":"object","properties":{"block":{"type":"string"},"visits":{"type":"integer"}},"required":[]},"read":{}}	{"event_name":"visit","schema":{"type":"object","properties":{"block":{"type":"string"},"visits":{"type":"integer"}},"required":[]}}	\N	2027-01-05 07:55:12.044993+00
16	1	{"kind":"dataset","name":"visit_by_zone","read":{},"source":"visit","derivation":{"type":"Derivation","joins":[{"dimension":"block","using":["block"]}],"where":[],"groups":[{"column":"zone","grain":null}],"measures":[{"type":"Aggregate","name":"visits","function":"sum","column":"visits","where":[],"none_as_zero":false}]}}	{"dataset_name":"visit_by_zone","from":"visit","join":[{"dimension":"block","using":"block"}],"group_by":["zone"],"measures":{"visits":{"sum":"visits"}}}	\N	2027-01-05 07:55:12.062437+00
17	1	{"kind":"dataset","name":"visit_by_block","read":{},"source":"visit","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"block","grain":null}],"measures":[{"type":"Aggregate","name":"visits","function":"sum","column":"visits","where":[],"none_as_zero":false}]}}	{"dataset_name":"visit_by_block","from":"visit","group_by":["block"],"measures":{"visits":{"sum":"visits"}}}	\N	2027-01-05 07:55:12.097366+00
21	1	{"kind":"dataset","name":"arrival_by_month","read":{},"source":"arrival","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"month"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}	{"dataset_name":"arrival_by_month","from":"arrival","group_by":[{"month":"at"}],"measures":{"n":{"count":"*"}}}	\N	2027-01-05 07:55:12.473953+00
22	1	{"kind":"dataset","name":"login_by_day","read":{},"source":"login","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"day"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}	{"dataset_name":"login_by_day","from":"login","group_by":[{"day":"at"}],"measures":{"n":{"count":"*"}}}	\N	2027-01-05 07:55:12.488178+00
24	1	{"kind":"event","name":"mark","schema":{"type":"object","properties":{"id":{"type":"integer"},"mark":{"type":"integer"}},"required":[]},"read":{},"schedule":"@arrival"}	{"event_name":"mark","schema":{"type":"object","properties":{"id":{"type":"integer"},"mark":{"type":"integer"}},"required":[]},"schedule":"@arrival"}	\N	2027-01-05 07:55:12.705474+00
29	1	{"kind":"event","name":"reading","schema":{"type":"object","properties":{"meter":{"type":"string"},"units":{"type":"number"}},"required":[]},"read":{},"projects":["north"]}	{"event_name":"reading","schema":{"type":"object","properties":{"meter":{"type":"string"},"units":{"type":"number"}},"required":[]},"projects":["north"]}	\N	2027-01-05 07:55:13.687565+00
18	1	{"kind":"event","name":"arrival","schema":{"type":"object","properties":{"at":{"type":"string","format":"date-time"}},"required":[]},"read":{"timezone":"Asia/Kolkata"}}	{"event_name":"arrival","schema":{"type":"object","properties":{"at":{"type":"string","format":"date-time"}},"required":[]},"read":{"timezone":"Asia/Kolkata"}}	\N	2027-01-05 07:55:12.422263+00
19	1	{"kind":"event","name":"login","schema":{"type":"object","properties":{"at":{"type":"string","format":"date-time"}},"required":[]},"read":{}}	{"event_name":"login","schema":{"type":"object","properties":{"at":{"type":"string","format":"date-time"}},"required":[]}}	\N	2027-01-05 07:55:12.439348+00
23	1	{"kind":"dataset","name":"login_by_month","read":{},"source":"login","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"month"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}	{"dataset_name":"login_by_month","from":"login","group_by":[{"month":"at"}],"measures":{"n":{"count":"*"}}}	\N	2027-01-05 07:55:12.503749+00
26	1	{"kind":"event","name":"enrolment","schema":{"type":"object","properties":{"pupils":{"type":"integer"}},"required":["pupils"]},"read":{}}	{"event_name":"enrolment","schema":{"type":"object","properties":{"pupils":{"type":"integer"}},"required":["pupils"]}}	\N	2027-01-05 07:55:13.446392+00
27	1	{"kind":"dataset","name":"enrolment_total","read":{},"source":"enrolment","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[],"measures":[{"type":"Aggregate","name":"pupils","function":"sum","column":"pupils","where":[],"none_as_zero":false}]}}	{"dataset_name":"enrolment_total","from":"enrolment","measures":{"pupils":{"sum":"pupils"}}}	\N	2027-01-05 07:55:13.462343+00
20	1	{"kind":"dataset","name":"arrival_by_day","read":{},"source":"arrival","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"day"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}	{"dataset_name":"arrival_by_day","from":"arrival","group_by":[{"day":"at"}],"measures":{"n":{"count":"*"}}}	\N	2027-01-05 07:55:12.455553+00
25	1	{"kind":"event","name":"book","schema":{"type":"object","properties":{"title":{"type":"string"},"copies":{"type":"integer"}},"required":[]},"read":{},"schedule":"@arrival"}	{"event_name":"book","schema":{"type":"object","properties":{"title":{"type":"string"},"copies":{"type":"integer"}},"required":[]},"schedule":"@arrival"}	\N	2027-01-05 07:55:12.723654+00
28	1	{"kind":"event","name":"transfer","schema":{"type":"object","properties":{"pupils":{"type":"integer"}},"required":["pupils"]},"read":{}}	{"event_name":"transfer","schema":{"type":"object","properties":{"pupils":{"type":"integer"}},"required":["pupils"]}}	\N	2027-01-05 07:55:13.480755+00
\.


--
-- Data for Name: specs; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.specs (id, table_name, version, definition) FROM stdin;
1	school	1	{"kind":"dimension","name":"school","schema":{"type":"object","properties":{"school_id":{"type":"string"},"district":{"type":"string"}},"required":[]},"key":["school_id"],"read":{}}
3	attendance_by_district	1	{"kind":"dataset","name":"attendance_by_district","read":{},"source":"attendance","derivation":{"type":"Derivation","joins":[{"dimension":"school","using":["school_id"]}],"where":[],"groups":[{"column":"date","grain":"month"},{"column":"district","grain":null}],"measures":[{"type":"Aggregate","name":"present","function":"sum","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"marked","function":"sum","column":"marked","where":[],"none_as_zero":false},{"type":"Percent","name":"percentage","numerator":"present","denominator":"marked"},{"type":"Aggregate","name":"mean","function":"avg","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"fewest","function":"min","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"most","function":"max","column":"present","where":[],"none_as_zero":false},{"type":"Aggregate","name":"schools","function":"count_distinct","column":"school_id","where":[],"none_as_zero":false},{"type":"Aggregate","name":"full_days","function":"count","column":null,"where":[{"column":"present","operator":">=","values":["40"]}],"none_as_zero":false}]}}
4	attendance_by_year	1	{"kind":"dataset","name":"attendance_by_year","read":{},"source":"attendance_by_district","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"month","grain":"year"}],"measures":[{"type":"Aggregate","name":"present","function":"sum","column":"present","where":[],"none_as_zero":false}]}}
2	attendance	2	{"kind":"event","name":"attendance","schema":{"type":"object","properties":{"date":{"type":"string","format":"date"},"school_id":{"type":"string"},"present":{"type":"integer"},"marked":{"type":"integer"},"remark":{"type":"string"}},"required":["date","school_id","present","marked"]},"key":["date","school_id"],"read":{}}
6	meal	1	{"kind":"event","name":"meal","schema":{"type":"object","properties":{"school_id":{"type":"string"},"served":{"type":"integer"}},"required":["school_id","served"]},"read":{}}
7	meal_by_school	1	{"kind":"dataset","name":"meal_by_school","schema":{"type":"object","properties":{"school_id":{"type":"string"},"total":{"type":"integer"}},"required":[]},"key":["school_id"],"read":{},"source":"meal","derivation":{"type":"CqubeRecipe","join":null,"group_by":["school_id"],"functions":["sum"],"columns":["served"],"table":null,"numerator":null,"denominator":null,"filter":null}}
8	snack	1	{"kind":"event","name":"snack","schema":{"type":"object","properties":{"school_id":{"type":"string"},"served":{"type":"integer"}},"required":["school_id","served"]},"read":{}}
9	fee	1	{"kind":"event","name":"fee","schema":{"type":"object","properties":{"paid_on":{"type":"string","format":"date"},"amount":{"type":"number"}},"required":["paid_on","amount"]},"read":{},"projects":["north"]}
10	fee_total	1	{"kind":"dataset","name":"fee_total","read":{},"source":"fee","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[],"measures":[{"type":"Aggregate","name":"amount","function":"sum","column":"amount","where":[],"none_as_zero":false}]}}
11	fine	1	{"kind":"event","name":"fine","schema":{"type":"object","properties":{"paid_on":{"type":"string","format":"date"},"amount":{"type":"number"}},"required":["paid_on","amount"]},"read":{}}
12	subject	1	{"kind":"dimension","name":"subject","schema":{"type":"object","properties":{"subject":{"type":"string"}},"required":[]},"read":{}}
13	target	1	{"kind":"dataset","name":"target","schema":{"type":"object","properties":{"district":{"type":"string"},"budget":{"type":"number"},"posts":{"type":"integer"},"approved":{"type":"boolean"},"details":{"type":"object"}},"required":[]},"key":["district"],"read":{},"projects":["south"]}
14	block	1	{"kind":"dimension","name":"block","schema":{"type":"object","properties":{"block":{"type":"string"},"zone":{"type":"string"}},"required":[]},"key":["block"],"read":{}}
15	visit	1	{"kind":"event","name":"visit","schema":{"type":"object","properties":{"block":{"type":"string"},"visits":{"type":"integer"}},"required":[]},"read":{}}
16	visit_by_zone	1	{"kind":"dataset","name":"visit_by_zone","read":{},"source":"visit","derivation":{"type":"Derivation","joins":[{"dimension":"block","using":["block"]}],"where":[],"groups":[{"column":"zone","grain":null}],"measures":[{"type":"Aggregate","name":"visits","function":"sum","column":"visits","where":[],"none_as_zero":false}]}}
17	visit_by_block	1	{"kind":"dataset","name":"visit_by_block","read":{},"source":"visit","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"block","grain":null}],"measures":[{"type":"Aggregate","name":"visits","function":"sum","column":"visits","where":[],"none_as_zero":false}]}}
18	arrival	1	{"kind":"event","name":"arrival","schema":{"type":"object","properties":{"at":{"type":"string","format":"date-time"}},"required":[]},"read":{"timezone":"Asia/Kolkata"}}
19	login	1	{"kind":"event","name":"login","schema":{"type":"object","properties":{"at":{"type":"string","format":"date-time"}},"required":[]},"read":{}}
20	arrival_by_day	1	{"kind":"dataset","name":"arrival_by_day","read":{},"source":"arrival","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"day"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}
21	arrival_by_month	1	{"kind":"dataset","name":"arrival_by_month","read":{},"source":"arrival","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"month"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}
22	login_by_day	1	{"kind":"dataset","name":"login_by_day","read":{},"source":"login","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"day"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}
23	login_by_month	1	{"kind":"dataset","name":"login_by_month","read":{},"source":"login","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[{"column":"at","grain":"month"}],"measures":[{"type":"Aggregate","name":"n","function":"count","column":null,"where":[],"none_as_zero":false}]}}
24	mark	1	{"kind":"event","name":"mark","schema":{"type":"object","properties":{"id":{"type":"integer"},"mark":{"type":"integer"}},"required":[]},"read":{},"schedule":"@arrival"}
25	book	1	{"kind":"event","name":"book","schema":{"type":"object","properties":{"title":{"type":"string"},"copies":{"type":"integer"}},"required":[]},"read":{},"schedule":"@arrival"}
26	enrolment	1	{"kind":"event","name":"enrolment","schema":{"type":"object","properties":{"pupils":{"type":"integer"}},"required":["pupils"]},"read":{}}
27	enrolment_total	1	{"kind":"dataset","name":"enrolment_total","read":{},"source":"enrolment","derivation":{"type":"Derivation","joins":[],"where":[],"groups":[],"measures":[{"type":"Aggregate","name":"pupils","function":"sum","column":"pupils","where":[],"none_as_zero":false}]}}
28	transfer	1	{"kind":"event","name":"transfer","schema":{"type":"object","properties":{"pupils":{"type":"integer"}},"required":["pupils"]},"read":{}}
29	reading	1	{"kind":"event","name":"reading","schema":{"type":"object","properties":{"meter":{"type":"string"},"units":{"type":"number"}},"required":[]},"read":{},"projects":["north"]}
\.


--
-- Data for Name: tokens; Type: TABLE DATA; Schema: cubemill; Owner: -
--

COPY cubemill.tokens (id, digest, name, role, projects, created_by, created_at, expires_at, revoked_at) FROM stdin;
1	\\x5ad5627d624388e8c9423f835828f09a1a9977577742891ee71836fd33c63fa4	clerk	ingest	{north}	admin	2027-01-05 07:55:10.246192+00	\N	\N
2	\\x5e3dc1c54e8f77921da65301bd79a3361c0f4056d9cef3b624bbf61049c6ffa6	other-clerk	ingest	{north}	admin	2027-01-05 07:55:10.25729+00	\N	\N
3	\\xe6f6a1b57beebb72ff49b8df4b03b9d5c84d1ebbd880806235d04073362db163	analyst	reader	{south}	admin	2027-01-05 07:55:10.261592+00	2099-01-01 00:00:00+00	\N
4	\\xc8683a90b7edf83446b32b05e1ea87ac5e570eeabcde1fb288d62caf3355a425	editor	editor	\N	admin	2027-01-05 07:55:10.264253+00	\N	\N
5	\\xe340e5339f0d8b363598ebe658d32a60b424df81f173f5b2ca0c202aba3e5196	revoked	admin	\N	admin	2027-01-05 07:55:10.268407+00	\N	2027-01-05 07:55:10.272421+00
\.


--
-- Data for Name: 12_replaced; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."12_replaced" (subject, _file_id, _version, _row) FROM stdin;
Hindi	13	1	\N
\.


--
-- Data for Name: 13_replaced; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."13_replaced" (district, budget, posts, approved, details, _file_id, _version, _row) FROM stdin;
\.


--
-- Data for Name: 14_replaced; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."14_replaced" (block, zone, _file_id, _version, _row) FROM stdin;
\.


--
-- Data for Name: 16_lookup_0; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."16_lookup_0" (_key_0, zone, _ambiguous) FROM stdin;
खेड़ा	east	f
खेड़ा	west	f
बाड़मेर	desert	f
\.


--
-- Data for Name: 1_replaced; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."1_replaced" (school_id, district, _file_id, _version, _row) FROM stdin;
00733	D1	1	1	\N
\.


--
-- Data for Name: 2_replaced; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."2_replaced" (date, school_id, present, marked, _file_id, _version, _row, remark) FROM stdin;
2025-01-06	00732	10	20	3	1	\N	\N
\.


--
-- Data for Name: 3_lookup_0; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."3_lookup_0" (_key_0, district, _ambiguous) FROM stdin;
00731	D1	f
00732	D1	f
00733	D2	f
\.


--
-- Data for Name: 3_tally_5; Type: TABLE DATA; Schema: cubemill_workings; Owner: -
--

COPY cubemill_workings."3_tally_5" (month, district, _value, _rows) FROM stdin;
2025-01-01	D2	00733	1
2025-01-01	D1	00731	2
2025-01-01	D1	00732	1
\.


--
-- Data for Name: arrival; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.arrival (at, _file_id, _version) FROM stdin;
2025-03-31 23:30:00+00	22	1
2025-04-01 06:30:00+00	22	1
\.


--
-- Data for Name: arrival_by_day; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.arrival_by_day (day, n, _rows) FROM stdin;
2025-03-31	1	1
2025-04-01	1	1
\.


--
-- Data for Name: arrival_by_month; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.arrival_by_month (month, n, _rows) FROM stdin;
2025-03-01	1	1
2025-04-01	1	1
\.


--
-- Data for Name: attendance; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.attendance (date, school_id, present, marked, _file_id, _version, remark) FROM stdin;
2025-01-06	00731	30	40	3	1	\N
2025-01-07	00731	40	40	3	1	\N
2025-01-06	00733	25	50	3	1	\N
2025-01-06	00999	7	10	3	1	\N
2025-01-06	00732	15	20	4	2	Late, "bus"\nbroke down
\.


--
-- Data for Name: attendance_by_district; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.attendance_by_district (month, district, present, marked, percentage, mean, fewest, most, schools, full_days, _rows, _count_0, _count_1, _sum_2, _count_2) FROM stdin;
2025-01-01	D2	25	50	50.0000000000000000	25.0000000000000000	25	25	1	0	1	1	1	25	1
2025-01-01	D1	85	100	85.0000000000000000	28.3333333333333333	15	40	2	1	3	3	3	85	3
\.


--
-- Data for Name: attendance_by_year; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.attendance_by_year (year, present, _rows, _count_0) FROM stdin;
2025-01-01	110	2	2
\.


--
-- Data for Name: block; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.block (block, zone, _file_id, _version) FROM stdin;
खेड़ा	east	16	1
खेड़ा	west	18	1
बाड़मेर	desert	20	1
\.


--
-- Data for Name: book; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.book (title, copies, _file_id, _version) FROM stdin;
Atlas	4	25	1
Grammar	9	25	1
\.


--
-- Data for Name: enrolment; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.enrolment (pupils, _file_id, _version) FROM stdin;
\.


--
-- Data for Name: enrolment_total; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.enrolment_total (pupils, _rows, _count_0) FROM stdin;
\.


--
-- Data for Name: fee; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.fee (paid_on, amount, _file_id, _version) FROM stdin;
2025-01-20	1.10	9	1
2025-01-21	2	10	1
2025-03-25	10	11	1
\.


--
-- Data for Name: fee_total; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.fee_total (amount, _rows, _count_0) FROM stdin;
13.10	3	3
\.


--
-- Data for Name: file_tracker; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.file_tracker (pid, uploaded_file_name, system_file_name, ingestion_type, ingestion_name, file_status, created_at, updated_at, last_data_at, expired_at, spec_id, version, "position", sender, sends_only, tally, open, held, filed, digest, options, force, replaces, parent, source_id, source_path, pull_id, snapshot, staged, checks, checkers, error, notes, history) FROM stdin;
3	january.csv	attendance_3_a3d63d.csv	event	attendance	Archived	2027-01-05 07:55:10.647302+00	2027-01-05 07:55:10.7141+00	2027-01-05 07:55:10.647302+00	\N	2	1	3	admin	f	{"accepted": 5, "rejected": 0, "requests": 0, "landed_crc": 635877576, "faults_size": 0, "landed_size": 144, "rejects_size": 0, "original_size": 153}	f	f	t	\\xe1fddc2d4a737d440546cb4bdd323553a873f817307c9c3db2949b4489b6c472	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:10.648493+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:10.680934+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:10.686562+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:10.707657+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:10.714101+00:00", "status": "Archived"}]
1	schools.csv	school_1_73a470.csv	dimension	school	Archived	2027-01-05 07:55:10.412187+00	2027-01-05 07:55:10.498354+00	2027-01-05 07:55:10.412187+00	\N	1	1	1	admin	f	{"accepted": 3, "rejected": 0, "requests": 0, "landed_crc": 124115583, "faults_size": 0, "landed_size": 46, "rejects_size": 0, "original_size": 46}	f	f	t	\\xb1530f62ad5b903dc4c7d451b3f7c182db91697a75e2e93c829fdf5ddc991692	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:10.414736+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:10.460472+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:10.4705+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:10.491813+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:10.498354+00:00", "status": "Archived"}]
2	school-moved.csv	school_2_0f3548.csv	dimension	school	Archived	2027-01-05 07:55:10.528817+00	2027-01-05 07:55:10.627968+00	2027-01-05 07:55:10.528817+00	\N	1	1	2	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 1468737745, "faults_size": 0, "landed_size": 28, "rejects_size": 0, "original_size": 28}	f	f	t	\\x96630cb840fdd59373a4ed3244d4d76834c92a991ccd02cefb7d8eb05d14d377	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:10.530815+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:10.583645+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:10.595758+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:10.619344+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:10.627969+00:00", "status": "Archived"}]
4	recount.csv	attendance_4_ea0c48.csv	event	attendance	Archived	2027-01-05 07:55:10.753675+00	2027-01-05 07:55:10.872819+00	2027-01-05 07:55:10.753675+00	\N	2	2	4	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 2149134699, "faults_size": 0, "landed_size": 87, "rejects_size": 0, "original_size": 87}	f	f	t	\\xc0009bd21d1c321f8bc863e7de4fcc3287fe7919e0300bce4bf82a79a732c030	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:10.755339+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:10.811484+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:10.821047+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:10.86402+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:10.872819+00:00", "status": "Archived"}]
5	replaced.csv	meal_5_1e8efc.csv	event	meal	Deleted	2027-01-05 07:55:10.958497+00	2027-01-05 07:55:11.083923+00	2027-01-05 07:55:10.958497+00	\N	6	1	5	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 676182218, "faults_size": 0, "landed_size": 27, "rejects_size": 0, "original_size": 27}	f	f	t	\\x89ee03bb7ca5a79e27e791133e1d8d2aad8fc390b27f7498ba7f1d38ec2d9a0e	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:10.961715+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:10.993976+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.005392+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.017462+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.021293+00:00", "status": "Archived"}, {"at": "2027-01-05T07:55:11.083923+00:00", "status": "Deleted"}]
8	snacks.csv	snack_8_73b726.csv	event	snack	Archived	2027-01-05 07:55:11.231018+00	2027-01-05 07:55:11.298808+00	2027-01-05 07:55:11.231018+00	\N	8	1	8	admin	f	{"accepted": 120, "rejected": 0, "requests": 0, "landed_crc": 1318247239, "faults_size": 0, "landed_size": 1109, "rejects_size": 0, "original_size": 1109}	f	f	t	\\xcf7a4a4d23a43fa261df6df1cf58ae112f62a217f3ebdccfdbaca8cfb529111c	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.234035+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.275652+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.282669+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.292711+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.298808+00:00", "status": "Archived"}]
16	block.jsonl	block_16_75adc9.csv	dimension	block	Archived	2027-01-05 07:55:12.111381+00	2027-01-05 07:55:12.177676+00	2027-01-05 07:55:12.126063+00	\N	14	1	16	admin	f	{"accepted": 1, "rejected": 0, "requests": 1, "landed_crc": 353864025, "faults_size": 0, "landed_size": 29, "rejects_size": 0, "original_size": 80}	f	f	t	\N	{"encoding": "utf-8", "record_path": "dimension"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:12.113935+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.148134+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.172061+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.177676+00:00", "status": "Archived"}]
29	reading.jsonl	reading_29_e608b7.csv	event	reading	Uploaded	2027-01-05 07:55:13.736549+00	2027-01-05 07:55:13.753208+00	2027-01-05 07:55:13.753311+00	\N	29	1	29	clerk#1	f	{"accepted": 1, "rejected": 1, "requests": 1, "landed_crc": 3561356773, "faults_size": 63, "landed_size": 19, "rejects_size": 77, "original_size": 98}	t	f	t	\N	{"encoding": "utf-8", "record_path": "event"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:13.738919+00:00", "status": "Uploaded"}]
6	replacement.csv	meal_6_619855.csv	event	meal	Archived	2027-01-05 07:55:11.03602+00	2027-01-05 07:55:11.1014+00	2027-01-05 07:55:11.03602+00	\N	6	1	5	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 2254896550, "faults_size": 0, "landed_size": 26, "rejects_size": 0, "original_size": 26}	f	f	t	\\x61517f4da50ba7efb1528486de31f8f8959aa2e77480f48d1b0fe18e34147581	{}	f	5	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.039098+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.069684+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.076527+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.092676+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.101401+00:00", "status": "Archived"}]
7	deleted.csv	meal_7_7000b5.csv	event	meal	Deleted	2027-01-05 07:55:11.121809+00	2027-01-05 07:55:11.201368+00	2027-01-05 07:55:11.121809+00	\N	6	1	7	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 3826218460, "faults_size": 0, "landed_size": 27, "rejects_size": 0, "original_size": 27}	f	f	t	\\xcce0f28fd057d66317065c56a553d7ab9fb47965d4143c988dd726a465388c95	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.123704+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.156754+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.163294+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.177889+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.183466+00:00", "status": "Archived"}, {"at": "2027-01-05T07:55:11.201368+00:00", "status": "Deleted"}]
9	corrected.csv	fee_9_94534b.csv	event	fee	Archived	2027-01-05 07:55:11.382177+00	2027-01-05 07:55:11.543208+00	2027-01-05 07:55:11.382177+00	\N	9	1	9	clerk#1	t	{"accepted": 1, "rejected": 1, "requests": 0, "landed_crc": 3636194788, "faults_size": 66, "landed_size": 31, "rejects_size": 91, "original_size": 46}	f	f	t	\\xecdff266522cd3c1cc543145a6cb445534613d2711f947969540bd7bcc8b9bd5	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{"The dates in paid_on were read day first."}	[{"at": "2027-01-05T07:55:11.384586+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.457974+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.515621+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.530176+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.543208+00:00", "status": "Archived"}]
10	correction.csv	fee_10_932a14.csv	event	fee	Archived	2027-01-05 07:55:11.483944+00	2027-01-05 07:55:11.568901+00	2027-01-05 07:55:11.483944+00	\N	9	1	10	clerk#1	t	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 3929964248, "faults_size": 0, "landed_size": 28, "rejects_size": 0, "original_size": 89}	f	f	t	\\x8734036e75702abd0006ca6d58534047debfd3c1ad8f89afea75c2e9189b2ac8	{}	f	\N	9	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.485884+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.525976+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.54718+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.563225+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.568901+00:00", "status": "Archived"}]
11	uncorrected.csv	fee_11_c293e0.csv	event	fee	Archived	2027-01-05 07:55:11.497289+00	2027-01-05 07:55:11.609942+00	2027-01-05 07:55:11.497289+00	\N	9	1	11	clerk#1	t	{"accepted": 1, "rejected": 2, "requests": 0, "landed_crc": 713008022, "faults_size": 126, "landed_size": 29, "rejects_size": 237, "original_size": 61}	f	f	t	\\xeca61b1e8ccad62d6504dc6261cd7b142ca12c6bba56cd4fccda1bda7961afc6	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{"The dates in paid_on were read day first. Only the cell '25/03/2025' shows that, and it makes '04/03/2025' 2025-03-04; check it."}	[{"at": "2027-01-05T07:55:11.500035+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.583349+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.591356+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.603772+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.609942+00:00", "status": "Archived"}]
12	failed.csv	fine_12_6f55d9.csv	event	fine	Error	2027-01-05 07:55:11.633328+00	2027-01-05 07:55:11.693567+00	2027-01-05 07:55:11.633328+00	\N	11	1	12	admin	f	{"accepted": 0, "rejected": 0, "requests": 0, "landed_crc": 0, "faults_size": 0, "landed_size": 0, "rejects_size": 0, "original_size": 28}	f	f	t	\\xb7027ba618ecb48c6e8a8d897f90dd4021fd7ca787b279f0fc94a65e25bcc99d	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	paid_on has '03/04/2025', which could be 2025-04-03 (date_format %d/%m/%Y) or 2025-03-04 (date_format %m/%d/%Y). Put the right date_format in the spec's read, or send it with the file	{}	[{"at": "2027-01-05T07:55:11.639775+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.693567+00:00", "status": "Error"}]
13	subjects.csv	subject_13_ca8eef.csv	dimension	subject	Archived	2027-01-05 07:55:11.748869+00	2027-01-05 07:55:11.807906+00	2027-01-05 07:55:11.748869+00	\N	12	1	13	admin	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 409785956, "faults_size": 0, "landed_size": 24, "rejects_size": 0, "original_size": 20}	f	f	t	\\x2f7975f11a61028adf96367a8fe9fed997f2e69c8b0f8b30c3ee4d6b4d6cabbd	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.749636+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.780619+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.78419+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.79785+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.807907+00:00", "status": "Archived"}]
14	more-subjects.csv	subject_14_048f81.csv	dimension	subject	Archived	2027-01-05 07:55:11.829775+00	2027-01-05 07:55:11.895815+00	2027-01-05 07:55:11.829775+00	\N	12	1	14	admin	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 3534771340, "faults_size": 0, "landed_size": 22, "rejects_size": 0, "original_size": 18}	f	f	t	\\x0f8820739e991c6cbed81eb723434dd64b84a96418bdda7ed9e1782539e93c94	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.830532+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.856903+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.862138+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.890924+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.895815+00:00", "status": "Archived"}]
18	block.jsonl	block_18_1d535f.csv	dimension	block	Archived	2027-01-05 07:55:12.215903+00	2027-01-05 07:55:12.272295+00	2027-01-05 07:55:12.221279+00	\N	14	1	18	admin	f	{"accepted": 1, "rejected": 0, "requests": 1, "landed_crc": 3177821948, "faults_size": 0, "landed_size": 32, "rejects_size": 0, "original_size": 83}	f	f	t	\N	{"encoding": "utf-8", "record_path": "dimension"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:12.21769+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.237174+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.26233+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.272295+00:00", "status": "Archived"}]
19	visit.jsonl	visit_19_bb224c.csv	event	visit	Archived	2027-01-05 07:55:12.22328+00	2027-01-05 07:55:12.292074+00	2027-01-05 07:55:12.229598+00	\N	15	1	19	admin	f	{"accepted": 1, "rejected": 0, "requests": 1, "landed_crc": 3710109253, "faults_size": 0, "landed_size": 32, "rejects_size": 0, "original_size": 73}	f	f	t	\N	{"encoding": "utf-8", "record_path": "event"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:12.224527+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.274781+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.286478+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.292074+00:00", "status": "Archived"}]
20	block.jsonl	block_20_566af5.csv	dimension	block	Archived	2027-01-05 07:55:12.300569+00	2027-01-05 07:55:12.366591+00	2027-01-05 07:55:12.305868+00	\N	14	1	20	admin	f	{"accepted": 1, "rejected": 0, "requests": 1, "landed_crc": 1819130302, "faults_size": 0, "landed_size": 37, "rejects_size": 0, "original_size": 88}	f	f	t	\N	{"encoding": "utf-8", "record_path": "dimension"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:12.301713+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.338438+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.359645+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.366591+00:00", "status": "Archived"}]
21	visit.jsonl	visit_21_7c8708.csv	event	visit	Archived	2027-01-05 07:55:12.307703+00	2027-01-05 07:55:12.391149+00	2027-01-05 07:55:12.328923+00	\N	15	1	21	admin	f	{"accepted": 1, "rejected": 0, "requests": 1, "landed_crc": 2674674677, "faults_size": 0, "landed_size": 36, "rejects_size": 0, "original_size": 77}	f	f	t	\N	{"encoding": "utf-8", "record_path": "event"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:12.308841+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.369403+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.38773+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.391149+00:00", "status": "Archived"}]
22	arrivals.csv	arrival_22_52031f.csv	event	arrival	Archived	2027-01-05 07:55:12.521707+00	2027-01-05 07:55:12.599694+00	2027-01-05 07:55:12.521707+00	\N	18	1	22	admin	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 416842234, "faults_size": 0, "landed_size": 59, "rejects_size": 0, "original_size": 37}	f	f	t	\\x997d9ee001f4356cd041f554bab8ec9a4c9df496b13d87d67c85cd3e2d6ba4d2	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:12.522583+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:12.567071+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.57789+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.593722+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.599694+00:00", "status": "Archived"}]
15	targets.csv	target_15_6b6a09.csv	dataset	target	Archived	2027-01-05 07:55:11.939245+00	2027-01-05 07:55:11.994202+00	2027-01-05 07:55:11.939245+00	\N	13	1	15	admin	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 3263663602, "faults_size": 0, "landed_size": 95, "rejects_size": 0, "original_size": 95}	f	f	t	\\xee9d4f2198db7c6c2efd0c6365f3d895e7c816ccc6bcf93f8680b0df46b0dc8c	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:11.940062+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:11.971711+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:11.974684+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:11.983918+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:11.994202+00:00", "status": "Archived"}]
23	logins.csv	login_23_1bd3d9.csv	event	login	Archived	2027-01-05 07:55:12.612659+00	2027-01-05 07:55:12.688323+00	2027-01-05 07:55:12.612659+00	\N	19	1	23	admin	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 356333542, "faults_size": 0, "landed_size": 54, "rejects_size": 0, "original_size": 46}	f	f	t	\\xb04649da9014e94762618aaf013b07a0d8dff8300f4108ca582fc4213e12f1a2	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{"Times in at that have no offset were taken as UTC; the option timezone changes that."}	[{"at": "2027-01-05T07:55:12.613647+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:12.646599+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.661736+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.684146+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.688323+00:00", "status": "Archived"}]
24	mark-1-1.jsonl	mark_24_fb1395.csv	event	mark	Archived	2027-01-05 07:55:13.225675+00	2027-01-05 07:55:13.302177+00	2027-01-05 07:55:13.225675+00	\N	24	1	24	source:1	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 341523880, "faults_size": 0, "landed_size": 18, "rejects_size": 0, "original_size": 38}	f	f	t	\\xf189d411dc74cba17adcaffe2bef59cdcb357e26c8c92a2afdaf00083033771f	{"encoding": "utf-8", "record_path": ""}	f	\N	\N	1	mark-1-1.jsonl	1	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:13.227423+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:13.254729+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:13.26918+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:13.294613+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:13.302177+00:00", "status": "Archived"}]
30	unvalidated.csv	enrolment_30_ca2586.csv	event	enrolment	Upload_in_progress	2027-01-05 07:55:14.813255+00	2027-01-05 07:55:14.813255+00	2027-01-05 07:55:14.813255+00	\N	26	1	30	admin	f	{"accepted": 0, "rejected": 0, "requests": 0, "landed_crc": 0, "faults_size": 0, "landed_size": 0, "rejects_size": 0, "original_size": 11}	f	f	t	\\x6f1fe3d6cff492f404b1080bc60e0896af3889bac9687691b20ae249da79a2a0	{}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:14.814905+00:00", "status": "Upload_in_progress"}]
17	visit.jsonl	visit_17_a9d241.csv	event	visit	Archived	2027-01-05 07:55:12.128899+00	2027-01-05 07:55:12.20219+00	2027-01-05 07:55:12.138763+00	\N	15	1	17	admin	f	{"accepted": 1, "rejected": 0, "requests": 1, "landed_crc": 4091626022, "faults_size": 0, "landed_size": 28, "rejects_size": 0, "original_size": 69}	f	f	t	\N	{"encoding": "utf-8", "record_path": "event"}	f	\N	\N	\N	\N	\N	\N	f	0	{}	\N	{}	[{"at": "2027-01-05T07:55:12.130956+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:12.180022+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:12.192557+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:12.202191+00:00", "status": "Archived"}]
25	books.csv	book_25_5d7755.csv	event	book	Archived	2027-01-05 07:55:13.361034+00	2027-01-05 07:55:13.426324+00	2027-01-05 07:55:13.361034+00	\N	25	1	25	source:2	f	{"accepted": 2, "rejected": 0, "requests": 0, "landed_crc": 2720390487, "faults_size": 0, "landed_size": 31, "rejects_size": 0, "original_size": 31}	f	f	t	\\xa62a3ed80869c8a38fde0527fd711d3d9a5864c09975b3c963bae01c5862ed4f	{}	f	\N	\N	2	books.csv	2	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:13.363038+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:13.398002+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:13.408938+00:00", "status": "Processing"}, {"at": "2027-01-05T07:55:13.418746+00:00", "status": "Ready_to_archive"}, {"at": "2027-01-05T07:55:13.426324+00:00", "status": "Archived"}]
27	held.csv	enrolment_27_b5a9d2.csv	event	enrolment	Processing	2027-01-05 07:55:13.541296+00	2027-01-05 07:55:13.644911+00	2027-01-05 07:55:13.541296+00	\N	26	1	27	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 3181837927, "faults_size": 0, "landed_size": 12, "rejects_size": 0, "original_size": 10}	f	t	t	\\xae4de62411a1980da7bcc15a325701667e11d16763e46acd24da1af941c2edf5	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:13.543084+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:13.572419+00:00", "status": "Uploaded"}, {"at": "2027-01-05T07:55:13.644911+00:00", "status": "Processing"}]
26	waiting.csv	enrolment_26_68aad0.csv	event	enrolment	Uploaded	2027-01-05 07:55:13.499681+00	2027-01-05 07:55:13.52858+00	2027-01-05 07:55:13.499681+00	\N	26	1	26	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 1495782389, "faults_size": 0, "landed_size": 11, "rejects_size": 0, "original_size": 9}	f	f	t	\\xa6367d644e66b0cbeded7b1e1ed0737b94007c439ef5109f2825fd1eb2d06530	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:13.50179+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:13.52858+00:00", "status": "Uploaded"}]
28	scheduled.csv	transfer_28_01a1b4.csv	event	transfer	Uploaded	2027-01-05 07:55:13.605635+00	2027-01-05 07:55:13.624415+00	2027-01-05 07:55:13.605635+00	\N	28	1	28	admin	f	{"accepted": 1, "rejected": 0, "requests": 0, "landed_crc": 1580104489, "faults_size": 0, "landed_size": 11, "rejects_size": 0, "original_size": 9}	f	f	t	\\xa084ae6486a67f40afee313bc95f5b20b0cf94dd848fe7633dd9b80ec422cecc	{}	f	\N	\N	\N	\N	\N	\N	f	1	{03c108d7bf7b9e5f}	\N	{}	[{"at": "2027-01-05T07:55:13.606456+00:00", "status": "Upload_in_progress"}, {"at": "2027-01-05T07:55:13.624415+00:00", "status": "Uploaded"}]
\.


--
-- Data for Name: fine; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.fine (paid_on, amount, _file_id, _version) FROM stdin;
\.


--
-- Data for Name: login; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.login (at, _file_id, _version) FROM stdin;
2025-03-31 23:30:00+00	23	1
2025-04-01 12:00:00+00	23	1
\.


--
-- Data for Name: login_by_day; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.login_by_day (day, n, _rows) FROM stdin;
2025-03-31	1	1
2025-04-01	1	1
\.


--
-- Data for Name: login_by_month; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.login_by_month (month, n, _rows) FROM stdin;
2025-03-01	1	1
2025-04-01	1	1
\.


--
-- Data for Name: mark; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.mark (id, mark, _file_id, _version) FROM stdin;
1	61	24	1
2	72	24	1
\.


--
-- Data for Name: meal; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.meal (school_id, served, _file_id, _version) FROM stdin;
00731	50	6	1
\.


--
-- Data for Name: meal_by_school; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.meal_by_school (school_id, total, _rows, _count_0) FROM stdin;
00731	50	1	1
\.


--
-- Data for Name: reading; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.reading (meter, units, _file_id, _version) FROM stdin;
\.


--
-- Data for Name: school; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.school (school_id, district, _file_id, _version) FROM stdin;
00731	D1	1	1
00732	D1	1	1
00733	D2	2	1
\.


--
-- Data for Name: snack; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.snack (school_id, served, _file_id, _version) FROM stdin;
00001	1	8	1
00002	2	8	1
00003	3	8	1
00004	4	8	1
00005	5	8	1
00006	6	8	1
00007	7	8	1
00008	8	8	1
00009	9	8	1
00010	10	8	1
00011	11	8	1
00012	12	8	1
00013	13	8	1
00014	14	8	1
00015	15	8	1
00016	16	8	1
00017	17	8	1
00018	18	8	1
00019	19	8	1
00020	20	8	1
00021	21	8	1
00022	22	8	1
00023	23	8	1
00024	24	8	1
00025	25	8	1
00026	26	8	1
00027	27	8	1
00028	28	8	1
00029	29	8	1
00030	30	8	1
00031	31	8	1
00032	32	8	1
00033	33	8	1
00034	34	8	1
00035	35	8	1
00036	36	8	1
00037	37	8	1
00038	38	8	1
00039	39	8	1
00040	40	8	1
00041	41	8	1
00042	42	8	1
00043	43	8	1
00044	44	8	1
00045	45	8	1
00046	46	8	1
00047	47	8	1
00048	48	8	1
00049	49	8	1
00050	50	8	1
00051	51	8	1
00052	52	8	1
00053	53	8	1
00054	54	8	1
00055	55	8	1
00056	56	8	1
00057	57	8	1
00058	58	8	1
00059	59	8	1
00060	60	8	1
00061	61	8	1
00062	62	8	1
00063	63	8	1
00064	64	8	1
00065	65	8	1
00066	66	8	1
00067	67	8	1
00068	68	8	1
00069	69	8	1
00070	70	8	1
00071	71	8	1
00072	72	8	1
00073	73	8	1
00074	74	8	1
00075	75	8	1
00076	76	8	1
00077	77	8	1
00078	78	8	1
00079	79	8	1
00080	80	8	1
00081	81	8	1
00082	82	8	1
00083	83	8	1
00084	84	8	1
00085	85	8	1
00086	86	8	1
00087	87	8	1
00088	88	8	1
00089	89	8	1
00090	90	8	1
00091	91	8	1
00092	92	8	1
00093	93	8	1
00094	94	8	1
00095	95	8	1
00096	96	8	1
00097	97	8	1
00098	98	8	1
00099	99	8	1
00100	100	8	1
00101	101	8	1
00102	102	8	1
00103	103	8	1
00104	104	8	1
00105	105	8	1
00106	106	8	1
00107	107	8	1
00108	108	8	1
00109	109	8	1
00110	110	8	1
00111	111	8	1
00112	112	8	1
00113	113	8	1
00114	114	8	1
00115	115	8	1
00116	116	8	1
00117	117	8	1
00118	118	8	1
00119	119	8	1
00120	120	8	1
\.


--
-- Data for Name: subject; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.subject (subject, _file_id, _version) FROM stdin;
Maths	13	1
Hindi	14	1
Art	14	1
\.


--
-- Data for Name: target; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.target (district, budget, posts, approved, details, _file_id, _version) FROM stdin;
D1	12345678901234567890.10	3	t	{"a": [1]}	15	1
=D2	\N	\N	\N	\N	15	1
\.


--
-- Data for Name: transfer; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.transfer (pupils, _file_id, _version) FROM stdin;
\.


--
-- Data for Name: visit; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.visit (block, visits, _file_id, _version) FROM stdin;
खेड़ा	1	17	1
खेड़ा	10	19	1
बाड़मेर	100	21	1
\.


--
-- Data for Name: visit_by_block; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.visit_by_block (block, visits, _rows, _count_0) FROM stdin;
खेड़ा	1	1	1
खेड़ा	10	1	1
बाड़मेर	100	1	1
\.


--
-- Data for Name: visit_by_zone; Type: TABLE DATA; Schema: ingestion; Owner: -
--

COPY ingestion.visit_by_zone (zone, visits, _rows, _count_0) FROM stdin;
east	1	1	1
west	10	1	1
desert	100	1	1
\.


--
-- Name: audit_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.audit_id_seq', 64, true);


--
-- Name: credentials_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.credentials_id_seq', 1, true);


--
-- Name: endings_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.endings_id_seq', 46, true);


--
-- Name: extractors_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.extractors_id_seq', 1, false);


--
-- Name: pids; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.pids', 30, true);


--
-- Name: pulls_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.pulls_id_seq', 2, true);


--
-- Name: runs_run_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.runs_run_id_seq', 19, true);


--
-- Name: shipments_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.shipments_id_seq', 1, false);


--
-- Name: snapshots; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.snapshots', 1, false);


--
-- Name: sources_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.sources_id_seq', 2, true);


--
-- Name: specs_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.specs_id_seq', 29, true);


--
-- Name: tokens_id_seq; Type: SEQUENCE SET; Schema: cubemill; Owner: -
--

SELECT pg_catalog.setval('cubemill.tokens_id_seq', 5, true);


--
-- Name: alerts alerts_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.alerts
    ADD CONSTRAINT alerts_pkey PRIMARY KEY (id);


--
-- Name: audit audit_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.audit
    ADD CONSTRAINT audit_pkey PRIMARY KEY (id);


--
-- Name: credentials credentials_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.credentials
    ADD CONSTRAINT credentials_pkey PRIMARY KEY (id);


--
-- Name: endings endings_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.endings
    ADD CONSTRAINT endings_pkey PRIMARY KEY (id);


--
-- Name: extractor_tags extractor_tags_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.extractor_tags
    ADD CONSTRAINT extractor_tags_pkey PRIMARY KEY (extractor_id, tag);


--
-- Name: extractor_versions extractor_versions_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.extractor_versions
    ADD CONSTRAINT extractor_versions_pkey PRIMARY KEY (extractor_id, version);


--
-- Name: extractors extractors_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.extractors
    ADD CONSTRAINT extractors_pkey PRIMARY KEY (id);


--
-- Name: idempotency_keys idempotency_keys_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (spec_id, sender, key);


--
-- Name: marks marks_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (source_id, target, path);


--
-- Name: migrations migrations_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (name);


--
-- Name: pipelines pipelines_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.pipelines
    ADD CONSTRAINT pipelines_pkey PRIMARY KEY (name);


--
-- Name: polls polls_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.polls
    ADD CONSTRAINT polls_pkey PRIMARY KEY (name);


--
-- Name: pulls pulls_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.pulls
    ADD CONSTRAINT pulls_pkey PRIMARY KEY (id);


--
-- Name: run_totals run_totals_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.run_totals
    ADD CONSTRAINT run_totals_pkey PRIMARY KEY (pipeline_name, spec_ids, status, at_most);


--
-- Name: runs runs_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (run_id);


--
-- Name: samples samples_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.samples
    ADD CONSTRAINT samples_pkey PRIMARY KEY (pid);


--
-- Name: schedules schedules_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.schedules
    ADD CONSTRAINT schedules_pkey PRIMARY KEY (name);


--
-- Name: shipments shipments_folder_key; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.shipments
    ADD CONSTRAINT shipments_folder_key UNIQUE (folder);


--
-- Name: shipments shipments_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.shipments
    ADD CONSTRAINT shipments_pkey PRIMARY KEY (id);


--
-- Name: shipping_schedules shipping_schedules_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.shipping_schedules
    ADD CONSTRAINT shipping_schedules_pkey PRIMARY KEY (name);


--
-- Name: sign_in_codes sign_in_codes_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.sign_in_codes
    ADD CONSTRAINT sign_in_codes_pkey PRIMARY KEY (digest);


--
-- Name: silences silences_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.silences
    ADD CONSTRAINT silences_pkey PRIMARY KEY (spec_id);


--
-- Name: sources sources_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (id);


--
-- Name: spec_versions spec_versions_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.spec_versions
    ADD CONSTRAINT spec_versions_pkey PRIMARY KEY (spec_id, version);


--
-- Name: specs specs_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.specs
    ADD CONSTRAINT specs_pkey PRIMARY KEY (id);


--
-- Name: specs specs_table_name_key; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.specs
    ADD CONSTRAINT specs_table_name_key UNIQUE (table_name);


--
-- Name: tokens tokens_digest_key; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.tokens
    ADD CONSTRAINT tokens_digest_key UNIQUE (digest);


--
-- Name: tokens tokens_pkey; Type: CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);


--
-- Name: file_tracker tracker pid; Type: CONSTRAINT; Schema: ingestion; Owner: -
--

ALTER TABLE ONLY ingestion.file_tracker
    ADD CONSTRAINT "tracker pid" PRIMARY KEY (pid);


--
-- Name: alerts_due_at_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX alerts_due_at_idx ON cubemill.alerts USING btree (due_at);


--
-- Name: extractors_lower_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE UNIQUE INDEX extractors_lower_idx ON cubemill.extractors USING btree (lower(name));


--
-- Name: misses_pull_id_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX misses_pull_id_idx ON cubemill.misses USING btree (pull_id);


--
-- Name: pulls_source_id_id_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX pulls_source_id_id_idx ON cubemill.pulls USING btree (source_id, id);


--
-- Name: pulls_source_id_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX pulls_source_id_idx ON cubemill.pulls USING btree (source_id) WHERE (finished_at IS NULL);


--
-- Name: pulls_source_id_idx1; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE UNIQUE INDEX pulls_source_id_idx1 ON cubemill.pulls USING btree (source_id) WHERE ((started_at IS NULL) AND (path IS NULL));


--
-- Name: runs_run_id_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX runs_run_id_idx ON cubemill.runs USING btree (run_id) WHERE (status = 'running'::text);


--
-- Name: sampled_rows_hash_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX sampled_rows_hash_idx ON cubemill.sampled_rows USING btree (hash);


--
-- Name: samples_spec_id_hasher_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX samples_spec_id_hasher_idx ON cubemill.samples USING btree (spec_id, hasher);


--
-- Name: samples_spec_id_rows_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE INDEX samples_spec_id_rows_idx ON cubemill.samples USING btree (spec_id, rows);


--
-- Name: tokens_lower_idx; Type: INDEX; Schema: cubemill; Owner: -
--

CREATE UNIQUE INDEX tokens_lower_idx ON cubemill.tokens USING btree (lower(name)) WHERE (revoked_at IS NULL);


--
-- Name: 16_lookup_0__key_0_idx; Type: INDEX; Schema: cubemill_workings; Owner: -
--

CREATE INDEX "16_lookup_0__key_0_idx" ON cubemill_workings."16_lookup_0" USING hash (_key_0);


--
-- Name: 3_lookup_0__key_0_idx; Type: INDEX; Schema: cubemill_workings; Owner: -
--

CREATE INDEX "3_lookup_0__key_0_idx" ON cubemill_workings."3_lookup_0" USING hash (_key_0);


--
-- Name: 3_tally_5_month_hash_record_idx; Type: INDEX; Schema: cubemill_workings; Owner: -
--

CREATE INDEX "3_tally_5_month_hash_record_idx" ON cubemill_workings."3_tally_5" USING btree (month, hash_record(ROW(month, district, _value)));


--
-- Name: key 1; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE UNIQUE INDEX "key 1" ON ingestion.school USING btree (school_id);


--
-- Name: key 12; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 12" ON ingestion.subject USING btree (hash_record(ROW(subject)));


--
-- Name: key 13; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE UNIQUE INDEX "key 13" ON ingestion.target USING btree (district);


--
-- Name: key 14; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE UNIQUE INDEX "key 14" ON ingestion.block USING btree (block);


--
-- Name: key 16; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 16" ON ingestion.visit_by_zone USING btree (hash_record(ROW(zone)));


--
-- Name: key 17; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 17" ON ingestion.visit_by_block USING btree (hash_record(ROW(block)));


--
-- Name: key 2; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE UNIQUE INDEX "key 2" ON ingestion.attendance USING btree (date, school_id);


--
-- Name: key 20; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 20" ON ingestion.arrival_by_day USING btree (day, hash_record(ROW(day)));


--
-- Name: key 21; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 21" ON ingestion.arrival_by_month USING btree (month, hash_record(ROW(month)));


--
-- Name: key 22; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 22" ON ingestion.login_by_day USING btree (day, hash_record(ROW(day)));


--
-- Name: key 23; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 23" ON ingestion.login_by_month USING btree (month, hash_record(ROW(month)));


--
-- Name: key 3; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 3" ON ingestion.attendance_by_district USING btree (month, hash_record(ROW(month, district)));


--
-- Name: key 4; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 4" ON ingestion.attendance_by_year USING btree (year, hash_record(ROW(year)));


--
-- Name: key 7; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "key 7" ON ingestion.meal_by_school USING btree (hash_record(ROW(school_id)));


--
-- Name: tracker digest; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker digest" ON ingestion.file_tracker USING btree (spec_id, digest);


--
-- Name: tracker failed; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker failed" ON ingestion.file_tracker USING btree (pid) WHERE (file_status = 'Error'::text);


--
-- Name: tracker misfiled; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker misfiled" ON ingestion.file_tracker USING btree (pid) WHERE (NOT filed);


--
-- Name: tracker name; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker name" ON ingestion.file_tracker USING btree (lower(uploaded_file_name));


--
-- Name: tracker open; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker open" ON ingestion.file_tracker USING btree (spec_id) WHERE open;


--
-- Name: tracker parent; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker parent" ON ingestion.file_tracker USING btree (parent) WHERE (parent IS NOT NULL);


--
-- Name: tracker position; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker position" ON ingestion.file_tracker USING btree ("position");


--
-- Name: tracker pull; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker pull" ON ingestion.file_tracker USING btree (pull_id) WHERE (pull_id IS NOT NULL);


--
-- Name: tracker received; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker received" ON ingestion.file_tracker USING btree (created_at);


--
-- Name: tracker sender; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker sender" ON ingestion.file_tracker USING btree (sender, pid);


--
-- Name: tracker snapshot; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker snapshot" ON ingestion.file_tracker USING btree (snapshot, file_status) WHERE (snapshot IS NOT NULL);


--
-- Name: tracker source; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker source" ON ingestion.file_tracker USING btree (source_id, source_path, pid) WHERE (source_id IS NOT NULL);


--
-- Name: tracker system name; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker system name" ON ingestion.file_tracker USING btree (system_file_name);


--
-- Name: tracker unchecked; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker unchecked" ON ingestion.file_tracker USING btree (spec_id, pid) WHERE (file_status = 'Upload_in_progress'::text);


--
-- Name: tracker unfinished; Type: INDEX; Schema: ingestion; Owner: -
--

CREATE INDEX "tracker unfinished" ON ingestion.file_tracker USING btree (spec_id, "position", pid) WHERE (file_status = ANY (ARRAY['Upload_in_progress'::text, 'Uploaded'::text, 'Processing'::text]));


--
-- Name: pipelines new_edition; Type: TRIGGER; Schema: cubemill; Owner: -
--

CREATE TRIGGER new_edition AFTER INSERT OR DELETE OR UPDATE ON cubemill.pipelines FOR EACH STATEMENT EXECUTE FUNCTION cubemill.new_edition();


--
-- Name: schedules new_edition; Type: TRIGGER; Schema: cubemill; Owner: -
--

CREATE TRIGGER new_edition AFTER INSERT OR DELETE OR UPDATE OF scheduled_at, timezone, paused ON cubemill.schedules FOR EACH STATEMENT EXECUTE FUNCTION cubemill.new_edition();


--
-- Name: specs new_edition; Type: TRIGGER; Schema: cubemill; Owner: -
--

CREATE TRIGGER new_edition AFTER INSERT OR DELETE OR UPDATE ON cubemill.specs FOR EACH STATEMENT EXECUTE FUNCTION cubemill.new_edition();


--
-- Name: runs run_ended; Type: TRIGGER; Schema: cubemill; Owner: -
--

CREATE TRIGGER run_ended AFTER UPDATE OF status ON cubemill.runs FOR EACH ROW WHEN (((old.status = 'running'::text) AND (new.status <> 'running'::text))) EXECUTE FUNCTION cubemill.run_ended();


--
-- Name: file_tracker file_ended; Type: TRIGGER; Schema: ingestion; Owner: -
--

CREATE TRIGGER file_ended AFTER UPDATE OF file_status ON ingestion.file_tracker FOR EACH ROW WHEN (((new.file_status <> old.file_status) AND (new.file_status = ANY (ARRAY['Archived'::text, 'Error'::text, 'Deleted'::text])))) EXECUTE FUNCTION cubemill.file_ended();


--
-- Name: file_tracker note_data; Type: TRIGGER; Schema: ingestion; Owner: -
--

CREATE TRIGGER note_data BEFORE UPDATE OF tally ON ingestion.file_tracker FOR EACH ROW WHEN (old.open) EXECUTE FUNCTION cubemill.note_data();


--
-- Name: extractor_tags extractor_tags_extractor_id_version_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.extractor_tags
    ADD CONSTRAINT extractor_tags_extractor_id_version_fkey FOREIGN KEY (extractor_id, version) REFERENCES cubemill.extractor_versions(extractor_id, version) ON DELETE CASCADE;


--
-- Name: extractor_versions extractor_versions_extractor_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.extractor_versions
    ADD CONSTRAINT extractor_versions_extractor_id_fkey FOREIGN KEY (extractor_id) REFERENCES cubemill.extractors(id) ON DELETE CASCADE;


--
-- Name: idempotency_keys idempotency_keys_spec_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.idempotency_keys
    ADD CONSTRAINT idempotency_keys_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES cubemill.specs(id) ON DELETE CASCADE;


--
-- Name: marks marks_source_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.marks
    ADD CONSTRAINT marks_source_id_fkey FOREIGN KEY (source_id) REFERENCES cubemill.sources(id) ON DELETE CASCADE;


--
-- Name: marks marks_spec_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.marks
    ADD CONSTRAINT marks_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES cubemill.specs(id) ON DELETE CASCADE;


--
-- Name: misses misses_pull_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.misses
    ADD CONSTRAINT misses_pull_id_fkey FOREIGN KEY (pull_id) REFERENCES cubemill.pulls(id) ON DELETE CASCADE;


--
-- Name: pulls pulls_source_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.pulls
    ADD CONSTRAINT pulls_source_id_fkey FOREIGN KEY (source_id) REFERENCES cubemill.sources(id) ON DELETE CASCADE;


--
-- Name: samples samples_spec_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.samples
    ADD CONSTRAINT samples_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES cubemill.specs(id) ON DELETE CASCADE;


--
-- Name: silences silences_spec_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.silences
    ADD CONSTRAINT silences_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES cubemill.specs(id) ON DELETE CASCADE;


--
-- Name: sources sources_after_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.sources
    ADD CONSTRAINT sources_after_id_fkey FOREIGN KEY (after_id) REFERENCES cubemill.sources(id);


--
-- Name: sources sources_credentials_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.sources
    ADD CONSTRAINT sources_credentials_id_fkey FOREIGN KEY (credentials_id) REFERENCES cubemill.credentials(id);


--
-- Name: spec_versions spec_versions_spec_id_fkey; Type: FK CONSTRAINT; Schema: cubemill; Owner: -
--

ALTER TABLE ONLY cubemill.spec_versions
    ADD CONSTRAINT spec_versions_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES cubemill.specs(id) ON DELETE CASCADE;


--
-- Name: file_tracker file_tracker_spec_id_fkey; Type: FK CONSTRAINT; Schema: ingestion; Owner: -
--

ALTER TABLE ONLY ingestion.file_tracker
    ADD CONSTRAINT file_tracker_spec_id_fkey FOREIGN KEY (spec_id) REFERENCES cubemill.specs(id) ON DELETE SET NULL;


--
-- PostgreSQL database dump complete
--

\unrestrict snapshot

