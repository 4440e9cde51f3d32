"""What every other package uses: errors, settings, JSON and YAML, threads and limits."""
