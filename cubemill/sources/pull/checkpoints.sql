-- name: get
SELECT version, digest, cursor, last_run, is_gone FROM cubemill.marks WHERE place_id = $1 AND target = $2 AND path = $3

-- name: of_files
SELECT target, path, version, digest, is_gone FROM cubemill.marks WHERE place_id = $1 AND path <> ''

-- name: put
INSERT INTO cubemill.marks (place_id, target, path, spec_id, version, digest, cursor, last_run)
VALUES ($1, $2, $3, (SELECT id FROM cubemill.specs WHERE table_name = $2), $4, $5, $6, $7)
ON CONFLICT (place_id, target, path) DO UPDATE
SET spec_id = excluded.spec_id, version = $4, digest = $5, cursor = $6, last_run = $7, is_gone = false

-- name: set_gone
UPDATE cubemill.marks SET is_gone = $3 WHERE place_id = $1 AND path = ANY($2)

-- name: remove
DELETE FROM cubemill.marks WHERE place_id = $1 AND path = ANY($2)

-- name: start_over
WITH files AS (
    UPDATE cubemill.marks SET version = NULL WHERE place_id = $1 AND path <> ''
), earlier AS (
    DELETE FROM cubemill.earlier_marks WHERE place_id = $1
)
DELETE FROM cubemill.marks WHERE place_id = $1 AND path = ''

-- name: forget
WITH earlier AS (
    DELETE FROM cubemill.earlier_marks WHERE place_id = $1
)
DELETE FROM cubemill.marks WHERE place_id = $1

-- name: put_earlier
INSERT INTO cubemill.earlier_marks (pid, place_id, cursor, last_run) VALUES ($1, $2, $3, $4)

-- name: remove_settled_earlier
-- A file that asks a question waits for its answer, and one whose rejected rows were corrected by hand is dealt with.
DELETE FROM cubemill.earlier_marks AS mark
USING ingestion.file_tracker AS file
WHERE mark.place_id = $1 AND file.pid = mark.pid AND (
    file.file_status IN ('Ready_to_archive', 'Archived', 'Deleted') OR file.error_choices <> '[]'
    OR EXISTS (SELECT FROM ingestion.file_tracker WHERE parent = file.pid AND file_status NOT IN ('Error', 'Deleted'))
)

-- name: before_failed
SELECT pid, mark.cursor, mark.last_run
FROM cubemill.earlier_marks AS mark JOIN ingestion.file_tracker AS file USING (pid)
WHERE mark.place_id = $1 AND file.spec_id = $2 AND file.file_status = 'Error'
ORDER BY pid
