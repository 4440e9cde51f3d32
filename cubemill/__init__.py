"""The service put together: HTTP routes, access, queries and the command line."""
