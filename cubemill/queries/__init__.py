"""Reading loaded rows: a page at a time, or all at once as a file."""
