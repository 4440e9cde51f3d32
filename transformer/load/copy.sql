-- name: begin_file
-- `COPY` cannot give a column a constant, so the defaults of the provenance columns read these settings.
-- Returns whether the file was accepted by a version that did not normalise all text.
SELECT $1::text::bigint <= pid, set_config('cubemill._file_id', $1, true), set_config('cubemill._version', $2, true)
FROM cubemill.last_unnormalized_file
