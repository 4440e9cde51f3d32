-- name: totals
SELECT dataset_id, sum(rows)::bigint FROM cubemill.unmatched_keys WHERE dataset_id = ANY($1::bigint[]) GROUP BY 1

-- name: stored
SELECT dataset_id, dimension_id, key, ambiguous, rows FROM cubemill.unmatched_keys WHERE dataset_id = ANY({ids})

-- name: total
SELECT coalesce(sum(rows), 0)::bigint FROM ({counts}) AS counts

-- name: keys
SELECT dimension.definition ->> 'name' AS dimension, key, sum(rows)::bigint AS rows,
       CASE WHEN ambiguous THEN 'ambiguous' ELSE 'unmatched' END AS reason
FROM ({counts}) AS counts JOIN cubemill.specs AS dimension ON dimension.id = dimension_id
GROUP BY dimension.id, key, ambiguous
ORDER BY 3 DESC, dimension.id, key, ambiguous
LIMIT {limit} OFFSET {offset}
