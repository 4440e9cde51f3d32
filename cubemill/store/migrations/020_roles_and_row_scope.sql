-- A token's role is one role, a list of them, or roles by project. A file keeps the scope that it was sent under.
ALTER TABLE cubemill.tokens ALTER role TYPE jsonb USING to_jsonb(role), ADD scope jsonb;
ALTER TABLE ingestion.file_tracker ADD scope jsonb;
