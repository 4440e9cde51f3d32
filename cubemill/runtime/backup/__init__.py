"""Backing up a service into one archive while it runs, and restoring it from that."""
