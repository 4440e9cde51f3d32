"""`python -m cubemill`."""

from cubemill.cli import main

main()
