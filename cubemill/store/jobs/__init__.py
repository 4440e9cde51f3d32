"""Background work: the job queue and the cron scheduler."""
