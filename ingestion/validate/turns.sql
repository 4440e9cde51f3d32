-- name: oldest
-- The two oldest waiting files of each spec, and how many wait.
SELECT pids[1], pids[2], cardinality(pids) FROM (
    SELECT array_agg(pid ORDER BY pid) AS pids FROM ingestion.file_tracker
    WHERE file_status = 'Upload_in_progress'
    GROUP BY spec_id
) AS waiting
ORDER BY 1

-- name: waiting_before
SELECT max(pid) FROM ingestion.file_tracker WHERE file_status = 'Upload_in_progress' AND spec_id = $1 AND pid < $2
