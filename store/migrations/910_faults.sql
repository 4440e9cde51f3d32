ALTER TABLE ingestion.file_tracker
    ADD COLUMN checkers text[] NOT NULL DEFAULT '{}';  -- the processes that began its check
