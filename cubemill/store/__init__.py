"""Where things are kept: Postgres, the data folders, the file tracker and the queues of background jobs."""
