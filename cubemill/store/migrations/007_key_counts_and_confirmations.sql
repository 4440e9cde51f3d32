ALTER TABLE ingestion.file_tracker
    -- What loading a file did to a table with a key: {new, replaced, repeated}.
    ADD key_counts jsonb,
    -- The codes of the questions to which its sender has answered "load it all the same".
    ADD confirmed text[] NOT NULL DEFAULT '{}';
