"""Postgres: the connection pool, migrations, advisory locks and the embedded server."""
