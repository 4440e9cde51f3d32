"""Extractors: stored lists of browser steps, and the connector that runs them.

Only `connector` and `browser` need Playwright, which is optional, so this file imports nothing.
"""
