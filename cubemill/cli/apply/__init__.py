"""`cubemill apply`: makes the service match a folder of documents."""
