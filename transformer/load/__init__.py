"""Copying a file's accepted rows into its table, and taking them out again."""
