"""The connectors for S3, Azure Blob Storage and GCS."""
