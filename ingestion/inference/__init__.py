"""Proposing a schema, or new columns for one, from a file's values."""
