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

-- name: transfers
-- Each source and sink that has had a pull or a send end, with how the last one ended.
WITH ended AS (
    SELECT 'pull' AS kind, source.id, source.name, pull.finished_at, pull.error
    FROM cubemill.pulls AS pull JOIN cubemill.sources AS source ON source.id = pull.source_id
    WHERE NOT pull.stopping
    UNION ALL
    SELECT 'send', sink.id, sink.name, send.finished_at, send.error
    FROM cubemill.sends AS send JOIN cubemill.sinks AS sink ON sink.id = send.sink_id
)
SELECT kind, id, name, (array_agg(error IS NOT NULL ORDER BY finished_at DESC))[1] AS is_failing,
       coalesce(extract(epoch FROM max(finished_at) FILTER (WHERE error IS NULL)), 0)::float8 AS last_success
FROM ended
WHERE finished_at IS NOT NULL
GROUP BY kind, id, name

-- name: alerts
SELECT count(*) FROM cubemill.alerts
