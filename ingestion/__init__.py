"""From a sender's bytes to validated rows in `input-files`: receive, read, parse, validate, write."""
