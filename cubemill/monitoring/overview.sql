-- name: days
-- $3 holds the moment at which each day starts; days are numbered from 1. Nothing of a failed file is accepted.
SELECT width_bucket(created_at, $3::timestamptz[]) AS day,
       count(*) AS files,
       coalesce(sum(processed_data_count) FILTER (WHERE file_status <> 'Error'), 0)::bigint AS accepted,
       sum(error_data_count)::bigint AS rejected
FROM ingestion.file_tracker
WHERE created_at >= ($3::timestamptz[])[1]
  AND file_status <> 'Deleted'
  AND ($1::bigint[] IS NULL OR spec_id = ANY($1)) AND ($2::jsonb IS NULL OR scope = $2)
GROUP BY 1

-- name: backlog
SELECT count(*) AS files, coalesce(sum(processed_data_count), 0)::bigint AS rows, min(pid) AS oldest
FROM ingestion.file_tracker
WHERE file_status IN ('Upload_in_progress', 'Uploaded', 'Processing')
  AND ($1::bigint[] IS NULL OR spec_id = ANY($1)) AND ($2::jsonb IS NULL OR scope = $2)

-- name: count_failures
SELECT count(*) FROM ingestion.file_tracker
WHERE file_status = 'Error' AND updated_at >= $3
  AND ($1::bigint[] IS NULL OR spec_id = ANY($1)) AND ($2::jsonb IS NULL OR scope = $2)

-- name: failures
SELECT * FROM ingestion.file_tracker
WHERE file_status = 'Error' AND updated_at >= $3
  AND ($1::bigint[] IS NULL OR spec_id = ANY($1)) AND ($2::jsonb IS NULL OR scope = $2)
ORDER BY pid DESC
LIMIT 5
