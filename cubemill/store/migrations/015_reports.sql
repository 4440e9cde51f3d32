-- For datasets: forms of the functions that can fail, which give NULL instead.
CREATE FUNCTION cubemill.make_date_or_null(year numeric, month numeric, day numeric) RETURNS date
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN year BETWEEN 1 AND 9999 AND month BETWEEN 1 AND 12 AND day BETWEEN 1 AND 31 THEN
        CASE WHEN extract(day FROM make_date(year::int, month::int, 1) + (day::int - 1)) = day THEN
            make_date(year::int, month::int, 1) + (day::int - 1)
        END
    END
$$;

CREATE FUNCTION cubemill.date_or_null(value text) RETURNS date LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN value ~ '^ *[0-9]{4}-[0-9]{2}-[0-9]{2} *$' THEN
        cubemill.make_date_or_null(
            split_part(value, '-', 1)::int, split_part(value, '-', 2)::int, split_part(value, '-', 3)::int
        )
    END
$$;

CREATE FUNCTION cubemill.add_days_or_null(day date, days numeric) RETURNS date
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN days BETWEEN date '0001-01-01' - day AND date '9999-12-31' - day THEN day + days::int END
$$;

CREATE FUNCTION cubemill.substring_or_null(value text, start numeric, length numeric) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN abs(start) <= 2147483647 AND length BETWEEN 0 AND 2147483647 THEN
        substr(value, start::int, length::int)
    END
$$;

-- What percentile_cont gives, but exact: that function works in floating point.
CREATE FUNCTION cubemill.percentile(sorted numeric[], fraction numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT trim_scale(sorted[floor(place)] + (place % 1) * (sorted[ceil(place)] - sorted[floor(place)]))
    FROM (SELECT 1 + (cardinality(sorted) - 1) * fraction) AS wanted (place)
$$;

-- How many source rows of each dataset have each join value that finds no single match.
CREATE TABLE cubemill.unmatched_keys (
    dataset_id bigint NOT NULL REFERENCES cubemill.specs ON DELETE CASCADE,
    dimension_id bigint NOT NULL,
    key jsonb NOT NULL,
    ambiguous boolean NOT NULL,
    rows bigint NOT NULL
);
-- A key can be too long for an index entry. `transformer/datasets/unmatched.py` searches by this expression.
CREATE INDEX ON cubemill.unmatched_keys (hash_record(ROW(dataset_id, dimension_id, key, ambiguous)));
ALTER TABLE cubemill.unmatched_keys REPLICA IDENTITY FULL;

-- What loading a file did to the datasets: {unmatched, restated}. It is NULL for files from before it was counted.
ALTER TABLE ingestion.file_tracker ADD dataset_counts jsonb;
ALTER TABLE ingestion.file_tracker ALTER dataset_counts SET DEFAULT '{}';
