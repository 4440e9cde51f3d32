-- What each file replaced and what took it out, so that an undo can bring it back.
ALTER TABLE ingestion.file_tracker
    ADD replaced_pids bigint[] NOT NULL DEFAULT '{}',     -- the files that it was sent to replace
    ADD merged_positions bigint[] NOT NULL DEFAULT '{}',  -- if they are several, their positions besides its own
    ADD replaced_by bigint,                               -- its successor
    ADD deleted_with bigint,                              -- the original that this correction went with
    ADD restore_to text,                                  -- its state if its successor is undone, or its original returns
    ADD purged boolean NOT NULL DEFAULT false,            -- its bytes were removed on request
    ADD CONSTRAINT taken_out_only_if_deleted CHECK (
        file_status = 'Deleted' OR (num_nonnulls(replaced_by, deleted_with, restore_to) = 0 AND NOT purged)
    );

CREATE INDEX "tracker merged" ON ingestion.file_tracker USING gin (merged_positions) WHERE merged_positions <> '{}';
CREATE INDEX "tracker replaced by" ON ingestion.file_tracker (replaced_by) WHERE replaced_by IS NOT NULL;
CREATE INDEX "tracker deleted with" ON ingestion.file_tracker (deleted_with) WHERE deleted_with IS NOT NULL;

UPDATE ingestion.file_tracker SET replaced_pids = ARRAY[replaces] WHERE replaces IS NOT NULL;

-- Until now a replaced file and a deleted one looked alike. A file was replaced if it was deleted during the load of
-- another at its position, or of a later FULL pull of its source.
WITH loads AS (
    SELECT pid, position, source_id, snapshot,
           max((step ->> 'at')::timestamptz) FILTER (WHERE step ->> 'status' = 'Processing') AS began_at,
           max((step ->> 'at')::timestamptz) FILTER (WHERE step ->> 'status' = 'Ready_to_archive') AS ended_at
    FROM ingestion.file_tracker, jsonb_array_elements(history) AS step
    WHERE replaces IS NOT NULL OR snapshot IS NOT NULL
    GROUP BY pid
), deleted AS (
    SELECT pid, position, source_id, (history -> -1 ->> 'at')::timestamptz AS at, history -> -2 ->> 'status' AS was
    FROM ingestion.file_tracker
    WHERE file_status = 'Deleted'
), candidates AS (
    SELECT deleted.pid, was, at, loads.pid AS successor, began_at, ended_at
    FROM deleted JOIN loads USING (position)
    UNION ALL
    SELECT deleted.pid, was, at, loads.pid, began_at, ended_at
    FROM deleted JOIN loads USING (source_id)
    WHERE loads.snapshot IS NOT NULL AND loads.position > deleted.position
), replaced AS (
    SELECT DISTINCT ON (pid) pid, was, successor
    FROM candidates
    WHERE at BETWEEN began_at AND ended_at
    ORDER BY pid, ended_at
)
UPDATE ingestion.file_tracker AS file
SET replaced_by = successor,
    restore_to = CASE WHEN was IN ('Ready_to_archive', 'Archived') THEN 'Ready_to_archive' END
FROM replaced
WHERE file.pid = replaced.pid;

-- A replacement that has been deleted already brought nothing back, and that stands.
UPDATE ingestion.file_tracker AS file
SET restore_to = NULL
FROM ingestion.file_tracker AS successor
WHERE successor.pid = file.replaced_by AND successor.file_status = 'Deleted' AND successor.replaced_by IS NULL;
