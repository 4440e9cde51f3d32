"""Files from the top of the repository that a built package carries inside itself."""

from pathlib import Path


def bundled(name: str) -> Path:
    package = Path(__file__).parents[1]
    return package / name if (package / name).exists() else package.parent / name
