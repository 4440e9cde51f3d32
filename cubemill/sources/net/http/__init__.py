"""HTTP for the connectors `rest`, `http` and `extractor`."""
