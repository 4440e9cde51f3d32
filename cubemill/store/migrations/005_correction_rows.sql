-- How a file was read, for its corrections: {read, formats}. Null for JSON requests and for earlier files.
ALTER TABLE ingestion.file_tracker ADD resolved_options jsonb;

-- Each row of a correction, and the rejected row that it stands for.
CREATE TABLE cubemill.correction_rows (
    pid bigint NOT NULL REFERENCES ingestion.file_tracker ON DELETE CASCADE,
    row_label text NOT NULL,
    first_pid bigint NOT NULL,  -- the file that first rejected the row
    first_label text NOT NULL,
    is_added boolean NOT NULL,  -- the sender added it, and first_label is made of its values
    row_digest bigint,  -- of its values; null if the correction rejected it too
    PRIMARY KEY (pid, row_label)
);
CREATE INDEX ON cubemill.correction_rows (first_pid, first_label);

-- The rejected rows, of originals and of corrections, that a waiting or loaded correction has accepted.
CREATE VIEW cubemill.closed_rows AS
WITH accepted AS NOT MATERIALIZED (
    SELECT first_pid, first_label, is_added
    FROM cubemill.correction_rows JOIN ingestion.file_tracker USING (pid)
    WHERE row_digest IS NOT NULL AND file_status NOT IN ('Error', 'Deleted')
)
SELECT first_pid AS pid, first_label AS label FROM accepted WHERE NOT is_added
UNION ALL
SELECT pid, row_label FROM cubemill.correction_rows JOIN accepted USING (first_pid, first_label) WHERE row_digest IS NULL;
