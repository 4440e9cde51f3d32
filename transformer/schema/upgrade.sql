-- name: outdated
SELECT spec_id FROM cubemill.outdated_specs

-- name: keep_outdated
DELETE FROM cubemill.outdated_specs WHERE spec_id <> ALL($1::bigint[])
