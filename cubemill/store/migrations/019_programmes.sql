-- The cQube programmes that have sent rows to a spec which is not named after them.
CREATE TABLE cubemill.spec_programs (
    spec_id bigint NOT NULL REFERENCES cubemill.specs ON DELETE CASCADE,
    program_name text NOT NULL,
    PRIMARY KEY (spec_id, program_name)
);
