"""The file tracker: one row for each file, which holds its state."""
