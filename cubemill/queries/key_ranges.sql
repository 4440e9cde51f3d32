-- name: range
-- The table's days, each found by one step in the index, and a value that the page does not go past.
WITH RECURSIVE steps (day) AS (
    SELECT min({date}) FROM {table}
    UNION ALL
    SELECT (SELECT min({date}) FROM {table} WHERE {date} > steps.day) FROM steps WHERE day IS NOT NULL
), days AS MATERIALIZED (
    SELECT day AS "the day" FROM steps WHERE day IS NOT NULL
)
SELECT ARRAY(SELECT "the day"::text FROM days), (
    SELECT value::text FROM days, LATERAL (
        SELECT {column} AS value {rows_of_day}
        ORDER BY 1 {direction} LIMIT (SELECT 2 * {limit} / count(*) + 1 FROM days)
    ) AS firsts
    ORDER BY firsts.value {direction} OFFSET {limit} - 1 LIMIT 1
)
