-- name: files
-- Tracker entries outlive their files, and `history` says how far a failed or deleted one got, so no sum goes down.
SELECT spec_id, file_status, count(*) AS files,
       coalesce(sum(processed_data_count) FILTER (WHERE CASE
           WHEN file_status IN ('Error', 'Deleted') THEN history @> '[{"status": "Uploaded"}]'
           ELSE true END), 0)::bigint AS accepted,
       sum(error_data_count)::bigint AS rejected,
       coalesce(sum(processed_data_count) FILTER (WHERE CASE
           WHEN file_status = 'Deleted' THEN history @> '[{"status": "Ready_to_archive"}]'
           ELSE file_status IN ('Ready_to_archive', 'Archived') END), 0)::bigint AS loaded,
       count(*) FILTER (WHERE error IS NOT NULL) AS failed,
       extract(epoch FROM clock_timestamp() - min(created_at))::float8 AS oldest_seconds,
       extract(epoch FROM max(last_data_at))::float8 AS last_data
FROM ingestion.file_tracker
GROUP BY spec_id, file_status

-- name: runs
SELECT pipeline_name, status, at_most, runs, seconds FROM cubemill.run_totals
WHERE $1::bigint[] IS NULL OR spec_ids <@ $1 AND lower(pipeline_name) = ANY($2)
ORDER BY pipeline_name

-- name: running
SELECT count(*) FROM cubemill.runs
WHERE status = 'running' AND ($1::bigint[] IS NULL OR spec_ids <@ $1 AND lower(pipeline_name) = ANY($2))

-- name: alerts
SELECT count(*) FROM cubemill.alerts
