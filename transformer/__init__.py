"""From `input-files` to Postgres to `archived-files`: tables, loads, datasets and pipelines."""
