"""`cubemill apply`: making the service match a folder of documents."""
