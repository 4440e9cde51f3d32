"""Reshaping a table before it is parsed, so that a sheet laid out for people gives one record for each row."""
