"""The routes for sources, their credentials, extractors, probes and metrics."""
