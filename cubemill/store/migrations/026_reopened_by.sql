-- Who last had the file loaded again after an undo. A scope limits its sender, and not an editor who does so.
ALTER TABLE ingestion.file_tracker ADD COLUMN reopened_by text;
