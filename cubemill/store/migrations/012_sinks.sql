CREATE TABLE cubemill.sinks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    definition json NOT NULL,
    credentials_id bigint REFERENCES cubemill.credentials,
    watched_table text,  -- a load into this table queues a send; null unless it is after_load and not paused
    owner text NOT NULL,           -- the name of the token that saved it last
    owner_identity text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX ON cubemill.sinks (lower(name));

-- The schedules of sinks, each named by its sink's id.
CREATE TABLE cubemill.sink_schedules (LIKE cubemill.schedules INCLUDING ALL);

CREATE TABLE cubemill.sends (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    sink_id bigint NOT NULL REFERENCES cubemill.sinks ON DELETE CASCADE,
    trigger text NOT NULL,
    attempts integer NOT NULL DEFAULT 0,  -- how often it has been begun
    path text,                            -- the name of the file that it wrote
    records bigint NOT NULL DEFAULT 0,
    size bigint NOT NULL DEFAULT 0,
    error text,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    started_at timestamptz,
    finished_at timestamptz,
    retry_at timestamptz                  -- if it failed, and no send has begun since
);
CREATE INDEX ON cubemill.sends (sink_id, id);
CREATE INDEX ON cubemill.sends (sink_id) WHERE finished_at IS NULL;
CREATE INDEX ON cubemill.sends (sink_id) WHERE retry_at IS NOT NULL;
CREATE UNIQUE INDEX ON cubemill.sends (sink_id) WHERE started_at IS NULL;
