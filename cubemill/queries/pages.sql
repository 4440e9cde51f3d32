-- name: storage
-- A rewritten table has a new file, in which its rows have new ctids.
SELECT pg_relation_filenode(name::regclass) AS file,
       pg_relation_size(name::regclass) / current_setting('block_size')::int AS blocks
FROM unnest($1::text[]) WITH ORDINALITY AS listed (name, table_index)
ORDER BY table_index
