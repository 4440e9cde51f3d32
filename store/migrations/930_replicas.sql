ALTER TABLE ingestion.file_tracker
    ADD checks integer NOT NULL DEFAULT 0;  -- how many times its check has been begun

-- The local folders whose turn has come to be moved to the archive's bucket.
CREATE TABLE cubemill.shipments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    folder text NOT NULL UNIQUE
);
CREATE TABLE cubemill.shipping_schedules (LIKE cubemill.schedules INCLUDING ALL);
