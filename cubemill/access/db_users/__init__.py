"""Read-only Postgres logins for BI tools, each of which reads the views of the specs in its projects."""
