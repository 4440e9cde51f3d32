-- name: totals
SELECT dataset_id, sum(rows)::bigint FROM cubemill.unmatched_keys WHERE dataset_id = ANY($1::bigint[]) GROUP BY 1

-- name: keys
SELECT dimension.definition ->> 'name' AS dimension, key, sum(rows)::bigint AS rows,
       CASE WHEN ambiguous THEN 'ambiguous' ELSE 'unmatched' END AS reason
FROM cubemill.unmatched_keys JOIN cubemill.specs AS dimension ON dimension.id = dimension_id
WHERE dataset_id = ANY($1::bigint[])
GROUP BY dimension.id, key, ambiguous
ORDER BY 3 DESC, dimension.id, key, ambiguous
LIMIT $2 OFFSET $3
