"""Schema-validated ingestion into Postgres. Programs call a service through `cubemill.Client`."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Choice",
    "Client",
    "CubemillError",
    "ErrorResponse",
    "FileFailed",
    "Question",
    "RowError",
    "Unavailable",
    "UploadResult",
]

if TYPE_CHECKING:
    from cubemill.client import Client, ErrorResponse, FileFailed, Question, RowError, UploadResult
    from cubemill.core.errors import Choice, CubemillError, Unavailable
else:

    def __getattr__(name: str) -> object:
        """Imports the client on first use, as every process of the service imports this package too."""
        if name not in __all__:
            raise AttributeError(f"module 'cubemill' has no attribute '{name}'")
        return getattr(import_module("cubemill.client"), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
