"""Starting and running the service: the server, the background worker and what they share."""
