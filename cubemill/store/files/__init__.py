"""The data folders, on a local disk or in a bucket."""
