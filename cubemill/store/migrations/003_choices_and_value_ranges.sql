-- The answers that a file's error offers: [{label, options}].
ALTER TABLE ingestion.file_tracker ADD error_choices jsonb NOT NULL DEFAULT '[]';

-- For each file of a spec with no key, the least and greatest value of each column that it fills.
-- A new file is compared only with those whose ranges meet its own.
CREATE TABLE cubemill.value_ranges (
    pid bigint PRIMARY KEY,
    spec_id bigint NOT NULL REFERENCES cubemill.specs ON DELETE CASCADE,
    ranges jsonb,  -- {column: [least, greatest]}; null until the file is first compared
    -- The range of its first date or time column again, for the index. Empty if it has none.
    time_column text NOT NULL DEFAULT '',
    first_time text COLLATE "C" NOT NULL DEFAULT '',
    last_time text COLLATE "C" NOT NULL DEFAULT ''
);
CREATE INDEX ON cubemill.value_ranges (spec_id, time_column, last_time);

INSERT INTO cubemill.value_ranges (pid, spec_id)
SELECT file.pid, file.spec_id
FROM ingestion.file_tracker AS file JOIN cubemill.specs AS spec ON spec.id = file.spec_id
WHERE file.ingestion_type <> 'dimension' AND spec.definition -> 'key' IS NULL;

DROP TABLE cubemill.samples, cubemill.sampled_rows;
