"""Sinks, which send the result of a query to a folder or a bucket."""
