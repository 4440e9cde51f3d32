"""Outgoing connections, all of which pass the allowlist."""
