"""Cells that arrive as text, read as the values that the spec says they are."""
