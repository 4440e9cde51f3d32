"""What the connectors `rest`, `http` and `extractor` share."""
