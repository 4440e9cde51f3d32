"""The routes, in one module for each subject. Each module lists its `ENDPOINTS`."""
