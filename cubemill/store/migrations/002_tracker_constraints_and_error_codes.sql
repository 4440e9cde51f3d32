-- An error keeps its code, and the specs and files that its message names, so that no code has to read the message.
ALTER TABLE ingestion.file_tracker
    ADD error_code text,
    ADD error_spec_ids bigint[] NOT NULL DEFAULT '{}',
    ADD error_pids bigint[] NOT NULL DEFAULT '{}';

-- One for each of `errors`, in the same order: {code, message, spec_ids, pids}.
ALTER TABLE cubemill.runs ADD failures jsonb NOT NULL DEFAULT '[]';

-- Errors stored before this migration have only a message, from which these functions work out the rest.
CREATE FUNCTION cubemill.code_of(message text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE
        WHEN message ~ '^The (load failed|check failed|service died)' THEN 'internal'
        WHEN message ~ '^The \w+ ''.*'' cannot gain |^Not loaded, as | \(pid [0-9]+\)' THEN 'conflict'
        ELSE 'invalid'
    END
$$;

CREATE FUNCTION cubemill.pids_in(message text) RETURNS bigint[] LANGUAGE sql AS $$
    SELECT ARRAY(SELECT found[1]::bigint FROM regexp_matches(message, ' \(pid ([0-9]{1,18})\)', 'g') AS found)
$$;

-- Only a failed load or a refused new version can name a derived dataset. In any other message, a word that is
-- also a dataset's name is a column or a cell.
CREATE FUNCTION cubemill.datasets_in(message text) RETURNS bigint[] LANGUAGE sql AS $$
    SELECT ARRAY(
        SELECT DISTINCT spec.id
        FROM cubemill.specs AS spec,
             unnest(ARRAY[spec.table_name, spec.definition ->> 'name']) AS name,
             regexp_replace(name, '(\W)', '\\\1', 'g') AS escaped_name,
             substring(message FROM '^(?:The load failed:|The \w+ ''.*?'' cannot gain)(.*)$') AS cause
        WHERE spec.definition ->> 'source' IS NOT NULL
          AND cause ~ ('(?<![A-Za-z0-9_])' || escaped_name || '(?![A-Za-z0-9_])')
        ORDER BY spec.id
    )
$$;

UPDATE ingestion.file_tracker
SET error_code = cubemill.code_of(error),
    error_spec_ids = cubemill.datasets_in(error),
    error_pids = cubemill.pids_in(error)
WHERE error IS NOT NULL;

-- A run's error is "<file name> (pid <pid>): <the file's error>".
UPDATE cubemill.runs
SET failures = (
    SELECT jsonb_agg(
        jsonb_build_object(
            'code', cubemill.code_of(cause), 'message', message,
            'spec_ids', cubemill.datasets_in(cause), 'pids', cubemill.pids_in(message)
        )
        ORDER BY place
    )
    FROM unnest(errors) WITH ORDINALITY AS error (message, place),
         regexp_replace(message, '^.*? \(pid [0-9]+\): ', '') AS cause
)
WHERE errors <> '{}';

DROP FUNCTION cubemill.code_of, cubemill.pids_in, cubemill.datasets_in;

ALTER TABLE ingestion.file_tracker
    ADD CONSTRAINT known_status CHECK (
        file_status IN ('Upload_in_progress', 'Uploaded', 'Processing', 'Ready_to_archive', 'Archived', 'Error', 'Deleted')
    ),
    ADD CONSTRAINT known_type CHECK (ingestion_type IN ('event', 'dimension', 'dataset')),
    ADD CONSTRAINT open_only_while_uploaded CHECK (NOT open OR file_status = 'Uploaded'),
    ADD CONSTRAINT held_only_while_processing CHECK (NOT held OR file_status = 'Processing'),
    -- Moving a file's artifacts also truncates them, so none is moved while it may still be written to.
    ADD CONSTRAINT filed_while_being_written CHECK (filed OR NOT (open OR file_status = 'Upload_in_progress')),
    ADD CONSTRAINT failed_file_has_an_error CHECK (file_status <> 'Error' OR error IS NOT NULL),
    ADD CONSTRAINT error_only_if_failed_or_deleted CHECK (error IS NULL OR file_status IN ('Error', 'Deleted')),
    ADD CONSTRAINT error_has_a_code CHECK ((error IS NULL) = (error_code IS NULL)),
    ADD CONSTRAINT expired_only_if_finished CHECK (expired_at IS NULL OR file_status IN ('Archived', 'Error', 'Deleted')),
    ADD CONSTRAINT staged_only_in_a_snapshot CHECK (NOT staged OR snapshot IS NOT NULL),
    ADD CONSTRAINT snapshot_has_a_source CHECK (snapshot IS NULL OR source_id IS NOT NULL),
    ADD CONSTRAINT refers_only_to_earlier_files CHECK (position <= pid AND replaces < pid AND parent < pid);
