"""Cubemill timed beside its peers, on one Postgres, in one run. `scripts/benchmark --help` says how."""
