-- name: senders
SELECT program_name FROM cubemill.spec_programs WHERE spec_id = $1 ORDER BY program_name

-- name: add_sender
INSERT INTO cubemill.spec_programs (spec_id, program_name) VALUES ($1, $2) ON CONFLICT DO NOTHING
