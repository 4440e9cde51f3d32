-- name: save
INSERT INTO cubemill.value_ranges (pid, spec_id, ranges, time_column, first_time, last_time)
VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (pid) DO UPDATE SET ranges = $3, time_column = $4, first_time = $5, last_time = $6

-- name: reset
INSERT INTO cubemill.value_ranges (pid, spec_id, ranges, time_column, first_time, last_time)
SELECT pid, spec_id, NULL, '', '', '' FROM ingestion.file_tracker WHERE spec_id = $1
ON CONFLICT (pid) DO UPDATE SET ranges = NULL, time_column = '', first_time = '', last_time = ''

-- name: overlapping
-- The waiting and loaded files that could hold a row within these ranges, or whose ranges are not known yet.
-- Each branch is one scan of the index, so files of other days cost nothing.
SELECT file.*, stored.ranges
FROM (
    SELECT pid, ranges FROM cubemill.value_ranges
    WHERE spec_id = $1 AND time_column = $3 AND last_time >= $4 AND first_time <= $5
    UNION ALL
    SELECT pid, ranges FROM cubemill.value_ranges WHERE spec_id = $1 AND time_column < $3
    UNION ALL
    SELECT pid, ranges FROM cubemill.value_ranges WHERE spec_id = $1 AND time_column > $3
) AS stored,
    LATERAL (SELECT * FROM ingestion.file_tracker WHERE pid = stored.pid OFFSET 0) AS file
WHERE file.file_status IN ('Uploaded', 'Processing', 'Ready_to_archive', 'Archived')
  AND NOT EXISTS (
      SELECT FROM jsonb_each($2::jsonb) AS wanted (name, range)
      WHERE stored.ranges -> name ->> 0 > (range ->> 1) COLLATE "C"
         OR stored.ranges -> name ->> 1 < (range ->> 0) COLLATE "C"
  )
ORDER BY file.pid
