"""Building blocks for generated SQL."""
