"""Files from the top of the repository that a built package carries inside itself."""

from pathlib import Path


def bundled(name: str) -> Path:
    """The path of such a file: inside the package when installed from a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    if (package / name).exists():
        return package / name
    return package.parent / name
