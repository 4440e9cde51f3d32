"""Rows from a table or query of another database. Only `postgres.py` and `mysql.py` know their server."""
