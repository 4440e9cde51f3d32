"""The routes, a module for each subject. Each lists its `ENDPOINTS`."""
