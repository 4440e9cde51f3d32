-- name: by_day
SELECT created_at::date AS day, sum(records)::bigint AS records, sum(errors)::bigint AS errors, sum(size)::bigint AS size
FROM cubemill.fetches
WHERE source_id = $1 AND created_at >= coalesce($2::timestamptz, '-infinity')
  AND created_at < coalesce($3::timestamptz, 'infinity')
GROUP BY 1
ORDER BY 1

-- name: run_summary
SELECT * FROM (
    SELECT pull.id AS run_id, pull.trigger,
           CASE WHEN pull.started_at IS NULL THEN 'NOT_STARTED'
                WHEN pull.error IS NOT NULL THEN 'ERROR'
                WHEN pull.finished_at IS NULL OR fetched.statuses && '{NOT_STARTED,IN_PROGRESS}' THEN 'IN_PROGRESS'
                WHEN fetched.error IS NOT NULL AND fetched.records = 0 THEN 'ERROR'
                WHEN fetched.error IS NOT NULL OR 'PARTIAL' = ANY(fetched.statuses) THEN 'PARTIAL'
                ELSE 'COMPLETE' END AS status,
           coalesce(pull.error, fetched.error) AS error,
           fetched.files, fetched.records, fetched.errors, fetched.size, pull.listed, pull.unsettled,
           CASE WHEN pull.finished_at IS NULL AND pull.retry_at > now() THEN pull.retry_at END AS retry_at,
           pull.created_at, pull.started_at, pull.finished_at
    FROM cubemill.pulls AS pull, LATERAL (
        SELECT count(pid) AS files, coalesce(sum(records), 0)::bigint AS records,
               coalesce(sum(errors), 0)::bigint AS errors, coalesce(sum(size), 0)::bigint AS size,
               array_agg(DISTINCT status) AS statuses,
               (array_agg(path || ': ' || error ORDER BY file_status DESC, pid) FILTER (WHERE error IS NOT NULL))[1]
                   AS error
        FROM cubemill.fetches WHERE pull_id = pull.id
    ) AS fetched
    WHERE pull.source_id = $1
) AS run
WHERE created_at >= coalesce($2::timestamptz, '-infinity') AND created_at < coalesce($3::timestamptz, 'infinity')
  AND ($4::text IS NULL OR status = $4) AND ($5::bigint IS NULL OR run_id = $5)
ORDER BY run_id DESC
LIMIT $6 OFFSET $7

-- name: files_raw
SELECT path, status, error, records, errors, size, pid, file_status, duplicate_of, pull_id AS run_id, created_at
FROM cubemill.fetches
WHERE source_id = $1
  AND created_at >= coalesce($2::timestamptz, '-infinity') AND created_at < coalesce($3::timestamptz, 'infinity')
  AND ($4::text IS NULL OR status = $4) AND ($5::bigint IS NULL OR pull_id = $5)
ORDER BY created_at DESC, path
LIMIT $6 OFFSET $7

-- name: files
-- The latest attempt at each path.
SELECT path, status, error, records, errors, size, pid, file_status, duplicate_of, pull_id AS run_id, created_at
FROM (SELECT DISTINCT ON (path) * FROM cubemill.fetches WHERE source_id = $1 ORDER BY path, created_at DESC) AS latest
WHERE created_at >= coalesce($2::timestamptz, '-infinity') AND created_at < coalesce($3::timestamptz, 'infinity')
  AND ($4::text IS NULL OR status = $4) AND ($5::bigint IS NULL OR pull_id = $5)
ORDER BY created_at DESC, path
LIMIT $6 OFFSET $7

-- name: files_by_status
SELECT status, count(*)
FROM (SELECT DISTINCT ON (path) * FROM cubemill.fetches WHERE source_id = $1 ORDER BY path, created_at DESC) AS latest
WHERE created_at >= coalesce($2::timestamptz, '-infinity') AND created_at < coalesce($3::timestamptz, 'infinity')
GROUP BY status

-- name: failed_files
SELECT count(DISTINCT path)
FROM cubemill.fetches AS failed
WHERE source_id = $1 AND error IS NOT NULL AND file_status IS DISTINCT FROM 'Deleted'
  AND created_at >= coalesce($2::timestamptz, '-infinity')
  AND NOT EXISTS (SELECT FROM cubemill.fetches WHERE source_id = $1 AND path = failed.path AND created_at > failed.created_at)
