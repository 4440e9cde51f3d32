-- One row, which ties this database to its data folder: the folder holds a marker file that is named for `id`.
CREATE TABLE cubemill.data_folder (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    is_marked boolean NOT NULL DEFAULT false,  -- whether any folder has been given the marker yet
    adopted_at_pid bigint NOT NULL DEFAULT 0  -- the operator has accepted that loaded files up to this one are missing
);
INSERT INTO cubemill.data_folder DEFAULT VALUES;
