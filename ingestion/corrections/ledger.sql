-- name: save
INSERT INTO cubemill.correction_rows (pid, row_label, first_pid, first_label, is_added, row_digest)
SELECT $1, * FROM unnest($2::text[], $3::bigint[], $4::text[], $5::boolean[], $6::bigint[])
ON CONFLICT DO NOTHING

-- name: related
-- The file that the rows were first rejected from, and every correction that descends from it, in any state.
WITH RECURSIVE ancestors AS (
    SELECT pid, parent FROM ingestion.file_tracker WHERE pid = $1
    UNION
    SELECT file.pid, file.parent FROM ingestion.file_tracker AS file JOIN ancestors ON file.pid = ancestors.parent
), related AS (
    SELECT pid FROM ancestors
    UNION
    SELECT file.pid FROM ingestion.file_tracker AS file JOIN related ON file.parent = related.pid
)
SELECT * FROM ingestion.file_tracker JOIN related USING (pid) ORDER BY pid

-- name: unrecorded
SELECT pid FROM ingestion.file_tracker AS file
WHERE pid = ANY($1) AND parent IS NOT NULL AND file_status <> 'Upload_in_progress'
  AND NOT EXISTS (SELECT FROM cubemill.correction_rows WHERE pid = file.pid)

-- name: rows_of
SELECT pid, row_label, first_pid, first_label, is_added, row_digest FROM cubemill.correction_rows WHERE pid = ANY($1)

-- name: closed_labels
-- The labels of a file's rejected rows that a waiting or loaded correction has accepted.
SELECT label FROM cubemill.closed_rows WHERE pid = $1

-- name: closed_counts
-- Each row that a correction with no record of its rows has accepted is taken to close one.
WITH RECURSIVE descendants AS (
    SELECT parent AS ancestor, pid FROM ingestion.file_tracker WHERE parent = ANY($1)
    UNION
    SELECT ancestor, file.pid FROM ingestion.file_tracker AS file JOIN descendants ON file.parent = descendants.pid
), closed AS (
    SELECT pid, count(DISTINCT label) AS row_count FROM cubemill.closed_rows WHERE pid = ANY($1) GROUP BY pid
    UNION ALL
    SELECT ancestor, (tally ->> 'accepted')::bigint
    FROM descendants JOIN ingestion.file_tracker AS file USING (pid)
    WHERE file_status NOT IN ('Error', 'Deleted')
      AND NOT EXISTS (SELECT FROM cubemill.correction_rows WHERE pid = file.pid)
)
SELECT pid, sum(row_count)::bigint FROM closed GROUP BY pid

-- name: closed_non_data_counts
-- A label is the row's number, which `#1` or `#2` may follow.
SELECT pid, count(DISTINCT label)
FROM cubemill.closed_rows JOIN ingestion.file_tracker USING (pid)
WHERE pid = ANY($1) AND split_part(label, ' ', 1) IN (SELECT jsonb_array_elements_text(tally -> 'non_data_rows'))
GROUP BY pid

-- name: conflicting
SELECT * FROM ingestion.file_tracker
WHERE file_status NOT IN ('Error', 'Deleted') AND pid IN (
    SELECT theirs.pid
    FROM cubemill.correction_rows AS ours JOIN cubemill.correction_rows AS theirs USING (first_pid, first_label)
    WHERE ours.pid = $1 AND theirs.pid <> $1 AND ours.row_digest IS NOT NULL AND theirs.row_digest IS NOT NULL
)
ORDER BY pid
