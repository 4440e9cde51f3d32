"""`python -m cubemill`."""

import sys

from cubemill.cli import main

sys.exit(main())
