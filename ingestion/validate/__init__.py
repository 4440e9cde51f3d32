"""Deciding which rows are accepted and which are rejected."""
