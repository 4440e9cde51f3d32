"""The Python client for a service's HTTP API, which the command line uses too."""

from cubemill.client.client import KINDS, Client
from cubemill.client.results import FileFailed, Question, RowError, UploadResult
from cubemill.client.transport import ErrorResponse, Reply
from cubemill.core.errors import Choice, CubemillError, Unavailable

__all__ = [
    "KINDS",
    "Choice",
    "Client",
    "CubemillError",
    "ErrorResponse",
    "FileFailed",
    "Question",
    "Reply",
    "RowError",
    "Unavailable",
    "UploadResult",
]
