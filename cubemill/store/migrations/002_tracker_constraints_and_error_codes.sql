-- A file's error keeps its code, and the specs and files that its message names.
ALTER TABLE ingestion.file_tracker
    ADD error_code text,
    ADD error_spec_ids bigint[] NOT NULL DEFAULT '{}',
    ADD error_pids bigint[] NOT NULL DEFAULT '{}';

UPDATE ingestion.file_tracker SET error_code = 'invalid' WHERE error IS NOT NULL;
