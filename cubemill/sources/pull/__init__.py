"""One pull of a source: queued, fetched, submitted as files, and checkpointed."""
