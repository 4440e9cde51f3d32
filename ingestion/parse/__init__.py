"""Turning cells and JSON records into the values that the spec says they are."""
