-- Each table that holds files' rows gets the small index by which one file's rows are found.
DO $$
DECLARE
    stored regclass;
BEGIN
    FOR stored IN
        SELECT attrelid
        FROM cubemill.specs, pg_attribute
        WHERE attname = '_file_id' AND attrelid IN (
            to_regclass(format('ingestion.%I', table_name)), to_regclass(format('cubemill_workings."%s_replaced"', id))
        )
    LOOP
        EXECUTE format('CREATE INDEX ON %s USING brin (_file_id int8_minmax_multi_ops) WITH (autosummarize)', stored);
    END LOOP;
END $$;
