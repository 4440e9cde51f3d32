CREATE TABLE cubemill.extractors (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL
);
CREATE UNIQUE INDEX ON cubemill.extractors (lower(name));

CREATE TABLE cubemill.extractor_versions (
    extractor_id bigint NOT NULL REFERENCES cubemill.extractors ON DELETE CASCADE,
    version integer NOT NULL,
    description text NOT NULL,
    steps jsonb NOT NULL,
    created_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (extractor_id, version)
);

CREATE TABLE cubemill.extractor_tags (
    extractor_id bigint NOT NULL,
    tag text NOT NULL,
    version integer NOT NULL,
    PRIMARY KEY (extractor_id, tag),
    FOREIGN KEY (extractor_id, version) REFERENCES cubemill.extractor_versions ON DELETE CASCADE
);
