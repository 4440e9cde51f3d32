-- name: start
INSERT INTO cubemill.runs (pipeline_name, trigger, spec_ids, only_pids, last_pid)
SELECT $1, $2, $3, $4, coalesce(max(pid), 0) FROM ingestion.file_tracker
RETURNING run_id

-- name: get
SELECT * FROM cubemill.runs WHERE run_id = $1

-- name: search
SELECT * FROM cubemill.runs
WHERE ($1::text IS NULL OR lower(pipeline_name) = lower($1)) AND ($2::text IS NULL OR status = $2)
  AND ($5::bigint[] IS NULL OR spec_ids <@ $5) AND ($6::text[] IS NULL OR lower(pipeline_name) = ANY($6))
  AND ($7::boolean IS NULL OR $7 = (status = 'completed' AND files = 0))
ORDER BY run_id DESC
LIMIT $3 OFFSET $4

-- name: unfinished
SELECT run_id FROM cubemill.runs WHERE status = 'running' ORDER BY run_id

-- name: count_unfinished
SELECT count(*) FROM cubemill.runs WHERE status = 'running' AND pipeline_name = $1

-- name: arrived
-- Of the specs $2, those that have a file waiting and no run at work, with the seconds until each is due.
-- The specs $3 have a draft, which is due at once.
SELECT spec, due_in FROM unnest($2::bigint[]) AS spec, LATERAL (
    SELECT CASE WHEN open THEN extract(epoch FROM created_at - now())::float8 + $1 ELSE 0 END AS due_in
    FROM ingestion.file_tracker
    WHERE spec_id = spec AND file_status = 'Uploaded'
    UNION ALL
    SELECT 0 WHERE spec = ANY($3::bigint[])
    ORDER BY due_in
    LIMIT 1
) AS waiting
WHERE NOT EXISTS (SELECT FROM cubemill.runs WHERE status = 'running' AND spec = ANY(spec_ids))
ORDER BY due_in

-- name: next_files
-- A file in Processing that is not held was left by a run that crashed. A held one waits to be named.
SELECT file.* FROM ingestion.file_tracker AS file, cubemill.runs AS run
WHERE run.run_id = $1 AND file.spec_id = $2 AND file.pid <= run.last_pid
  AND file.file_status IN ('Upload_in_progress', 'Uploaded', 'Processing')
  AND CASE WHEN run.only_pids IS NULL THEN NOT file.held ELSE file.pid = ANY(run.only_pids) END
ORDER BY file.position, file.pid
LIMIT $3

-- name: count_files
UPDATE cubemill.runs SET files = files + $2, rows = rows + $3, datasets = $4 WHERE run_id = $1

-- name: count_error
UPDATE cubemill.runs SET errors = errors || ($2::jsonb ->> 'message'), failures = failures || $2 WHERE run_id = $1

-- name: finish
UPDATE cubemill.runs
SET status = CASE WHEN errors = '{}' THEN 'completed' ELSE 'failed' END, finished_at = clock_timestamp()
WHERE run_id = $1 AND status = 'running'

-- name: delete_idle
-- A frequent schedule makes many runs that find nothing to load.
DELETE FROM cubemill.runs WHERE status = 'completed' AND files = 0 AND finished_at < now() - interval '7 days'
