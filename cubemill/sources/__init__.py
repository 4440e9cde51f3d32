"""Fetches files and records from elsewhere on a schedule, and hands them to ingestion."""
