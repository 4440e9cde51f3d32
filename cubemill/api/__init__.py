"""The HTTP API. No other package handles requests."""
