"""Detects a source that sends its whole list each time, when the list is too short for ingestion's overlap check."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

from cubemill.ingestion.validate.overlap import FEWEST_ROWS
from cubemill.store.files.local import Folders
from cubemill.store.tracker.model import Artifact, File


def repeats(content: BinaryIO, earlier: File, folders: Folders) -> bool:
    """Whether one of these JSON Lines files is short, and has most of its records in the other. It blocks."""
    with suppress(FileNotFoundError), folders.open(earlier.name(Artifact.ORIGINAL)) as kept:
        for short, other in ((content, kept), (kept, content)):
            lines = list(islice(_lines(short), FEWEST_ROWS))
            if len(lines) < FEWEST_ROWS and len(set(lines).intersection(_lines(other))) > len(set(lines)) / 2:
                return True
    return False


def _lines(file: BinaryIO) -> Iterable[bytes]:
    file.seek(0)
    return map(bytes.strip, file)
