-- name: add
-- A file of JSON requests starts open.
INSERT INTO ingestion.file_tracker (
    pid, uploaded_file_name, system_file_name, ingestion_type, ingestion_name, file_status,
    spec_id, version, sender, sends_only, tally, digest, options, force,
    replaces, replaced_pids, position, merged_positions, parent,
    source_id, source_path, pull_id, snapshot, staged,
    scope, confirmed, open, history
)
SELECT new_pid, $1, format('%s_%s_%s.csv', $2::text, new_pid, $3::text), $4, $5, $6::text,
       $7, $8, $9, $10, $11, $12, $13, $14,
       $15, $21, coalesce($22, new_pid), $23, $24,
       $16, $17, $18, $19::bigint, $19 IS NOT NULL,
       $25, $20, $6 = 'Uploaded', jsonb_build_array(jsonb_build_object('status', $6::text, 'at', clock_timestamp()))
FROM nextval('cubemill.pids') AS new_pid
RETURNING *

-- name: get
SELECT * FROM ingestion.file_tracker WHERE pid = $1

-- name: lock
SELECT * FROM ingestion.file_tracker WHERE pid = $1 FOR NO KEY UPDATE

-- name: search
SELECT * FROM ingestion.file_tracker
WHERE ($1::bigint IS NULL OR pid = $1)
  AND ($2::text IS NULL OR lower(uploaded_file_name) = lower($2) OR system_file_name = $2)
  AND ($3::text IS NULL OR ingestion_type = lower($3))
  AND ($4::text IS NULL OR lower(ingestion_name) = lower($4))
  AND ($5::text IS NULL OR file_status = $5)
  AND ($6::text IS NULL OR sender = $6)
  AND ($7::timestamptz IS NULL OR created_at >= $7)
  AND ($8::timestamptz IS NULL OR created_at < $8)
  AND ($9::bigint[] IS NULL OR spec_id = ANY($9))
  AND ($10::bigint[] IS NULL OR spec_id = ANY($10) OR sender = $11)
  AND ($12::jsonb IS NULL OR scope = $12)
ORDER BY pid DESC
LIMIT $13 OFFSET $14

-- name: move
-- Validation writes a new file's artifacts into their folders, so nothing is left to be moved after it.
UPDATE ingestion.file_tracker
SET file_status = $3::text, held = $4, open = false,
    filed = $3 = 'Upload_in_progress' OR ($3 = 'Uploaded' AND jsonb_array_length(history) = 1),
    replaced_by = NULL, deleted_with = NULL, restore_to = NULL,
    error = coalesce($5, error), error_code = coalesce($6, error_code),
    error_spec_ids = coalesce($7, error_spec_ids), error_pids = coalesce($8, error_pids),
    error_choices = coalesce($9, error_choices),
    updated_at = clock_timestamp(),
    history = history || jsonb_build_object('status', $3::text, 'at', clock_timestamp())
WHERE pid = ANY($1) AND file_status = $2
RETURNING *

-- name: set_cause_of_deletion
UPDATE ingestion.file_tracker SET replaced_by = $2, deleted_with = $3, restore_to = $4 WHERE pid = $1

-- name: supersede
-- The file and its own earlier readings. One that an undo of its successor would restore keeps that successor.
UPDATE ingestion.file_tracker SET replaced_by = $2, deleted_with = NULL, restore_to = NULL
WHERE (pid = $1 OR replaced_by = $1) AND file_status = 'Deleted' AND (replaced_by IS NULL OR restore_to IS NULL)

-- name: change_successor
UPDATE ingestion.file_tracker SET replaced_by = $2 WHERE replaced_by = $1 AND restore_to IS NOT NULL

-- name: leave_deleted
UPDATE ingestion.file_tracker SET replaced_by = NULL, restore_to = NULL WHERE replaced_by = $1 AND restore_to IS NOT NULL

-- name: hold
UPDATE ingestion.file_tracker SET held = true WHERE pid = $1

-- name: record_stats
UPDATE ingestion.file_tracker
SET version = $2, tally = $3, notes = $4, updated_at = clock_timestamp()
WHERE pid = $1
RETURNING *

-- name: record_dataset_counts
UPDATE ingestion.file_tracker SET dataset_counts = $2 WHERE pid = $1

-- name: record_key_counts
UPDATE ingestion.file_tracker SET key_counts = $2 WHERE pid = $1

-- name: add_note
UPDATE ingestion.file_tracker SET notes = notes || $2::text WHERE pid = ANY($1::bigint[]) AND $2 <> ALL(notes)

-- name: close_open_files
UPDATE ingestion.file_tracker SET open = false
WHERE open AND spec_id = ANY($1) AND ($2::text IS NULL OR sender = $2)

-- name: begin_validation
-- Each attempt after the first writes under new names, as the one before it may be paused, not dead.
UPDATE ingestion.file_tracker
SET checkers = array_remove(checkers, $2) || $2, checks = checks + 1,
    system_file_name = concat_ws('.', split_part(system_file_name, '.', 1), nullif(checks + 1, 1), 'csv')
WHERE pid = $1 AND file_status = 'Upload_in_progress'
RETURNING *

-- name: end_validation
UPDATE ingestion.file_tracker SET checkers = array_remove(checkers, $2)
WHERE pid = $1 AND file_status = 'Upload_in_progress'

-- name: crash_count
-- While this process holds the job's claim, any other that began an attempt and did not end it has died.
SELECT cardinality(array_remove(checkers, $2)) FROM ingestion.file_tracker WHERE pid = $1

-- name: reset_crash_count
UPDATE ingestion.file_tracker SET checkers = '{}' WHERE pid = $1 AND cardinality(checkers) > 1

-- name: set_reopened_by
UPDATE ingestion.file_tracker SET reopened_by = $2 WHERE pid = $1

-- name: set_original
UPDATE ingestion.file_tracker SET parent = $2 WHERE pid = $1

-- name: set_options
UPDATE ingestion.file_tracker SET version = $2, options = $3 WHERE pid = $1 RETURNING *

-- name: set_resolved_options
UPDATE ingestion.file_tracker SET resolved_options = $2 WHERE pid = $1

-- name: unstage
UPDATE ingestion.file_tracker SET staged = false WHERE snapshot = $1 RETURNING *

-- name: detach_staged
UPDATE ingestion.file_tracker SET staged = false, pull_id = NULL WHERE source_id = $1 AND staged RETURNING *

-- name: detach_from_pull
UPDATE ingestion.file_tracker SET pull_id = NULL WHERE pid = ANY($1)

-- name: expire
-- `updated_at` stays the time of the last change of state.
UPDATE ingestion.file_tracker SET expired_at = now(), notes = notes || $2::text, purged = $3
WHERE pid = $1 AND expired_at IS NULL
  AND (file_status = 'Deleted' OR (file_status IN ('Archived', 'Error') AND NOT $3))
RETURNING *

-- name: request_folder_sync
UPDATE ingestion.file_tracker SET filed = false
WHERE pid = ANY($1) AND filed AND file_status IN ('Archived', 'Error', 'Deleted')

-- name: fetched_as
-- A file of a full refresh that failed is skipped, as it replaced nothing.
SELECT * FROM ingestion.file_tracker
WHERE file_status <> 'Deleted' AND position = (
    SELECT max(position) FROM ingestion.file_tracker
    WHERE source_id = $1 AND spec_id = $2 AND source_path = $3 AND (snapshot IS NULL OR error IS NULL)
      AND replaced_by IS NULL
)
ORDER BY pid DESC
LIMIT 1

-- name: pending_moves
SELECT pid FROM ingestion.file_tracker WHERE NOT filed ORDER BY pid LIMIT 1000

-- name: lock_unsynced
-- A file that may still be written to is never among them.
SELECT * FROM ingestion.file_tracker WHERE pid = ANY($1) AND NOT filed ORDER BY pid FOR NO KEY UPDATE

-- name: mark_folders_synced
UPDATE ingestion.file_tracker SET filed = true WHERE pid = ANY($1)
