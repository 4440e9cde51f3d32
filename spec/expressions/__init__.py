"""The expression language: SQL text becomes a typed tree, which is evaluated in Polars or compiled to SQL."""
