"""Reading a file in a child process that has a limit on its memory.

Some libraries unpack whatever a file tells them to, and cannot be asked first how much that is. In a child, a file that
would exhaust the service's memory, or crash it, fails alone. The child is a script, so that it imports little.
"""

import os
import pickle
import resource
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO, cast

from cubemill.core.errors import Code, Invalid, Unavailable

_MAX_MEBIBYTES = 512
_MAX_STEP_SECONDS = 60  # of processor time
_OUT_OF_MEMORY = (b"MemoryError", b"bad_alloc", b"Unable to allocate", b"alloc of size")
_STOPPED_FROM_OUTSIDE = (-signal.SIGTERM, -signal.SIGINT)
# Other allocators, and each further thread, reserve memory that they do not use, and the limit would count it.
_FRUGAL_ENVIRONMENT = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def read_in_child(script: str, content: BinaryIO, *arguments: str, step: str) -> Iterator[Any]:
    """What a script that calls `serve` makes of the file. `step` names one item's work, such as "a page".

    Raises `Invalid` at a limit, and `ChildProcessError` if the script fails in any other way.
    """
    with TemporaryFile() as copy, TemporaryFile() as log:
        content.seek(0)
        shutil.copyfileobj(content, copy)  # the content need not be a file on disk
        copy.flush()
        copy.seek(0)
        command = [sys.executable, "-P", script, *arguments]
        environment = os.environ | _FRUGAL_ENVIRONMENT
        with subprocess.Popen(command, stdin=copy, stdout=subprocess.PIPE, stderr=log, env=environment) as child:
            try:
                yield from _items(cast(IO[bytes], child.stdout))
                child.wait()
            finally:
                child.kill()
        if child.returncode:
            log.seek(0)
            raise _failure(child.returncode, log.read(), step)


def serve(read: Callable[[BinaryIO], Iterable[object]]) -> None:
    """The child's side: reads the file that is its input, and sends each item to the service."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # the limit is lower already
        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_MEBIBYTES << 20, _MAX_MEBIBYTES << 20))
    signal.setitimer(signal.ITIMER_PROF, _MAX_STEP_SECONDS)
    for item in read(sys.stdin.buffer):
        pickle.dump(item, sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
        signal.setitimer(signal.ITIMER_PROF, _MAX_STEP_SECONDS)


def _items(output: IO[bytes]) -> Iterator[Any]:
    """The child's items, until its output ends. Whether it ended too soon, its exit status says."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(output)


def _failure(status: int, log: bytes, step: str) -> Exception:
    if status in _STOPPED_FROM_OUTSIDE:
        return Unavailable("The service is stopping")
    if status == -signal.SIGPROF:
        limit = f"{_MAX_STEP_SECONDS} seconds"
    elif any(sign in log for sign in _OUT_OF_MEMORY):
        limit = f"{_MAX_MEBIBYTES} MiB of memory"
    else:
        last_line = log.decode(errors="replace").strip().rpartition("\n")[2]
        return ChildProcessError(last_line.partition(": ")[2])
    return Invalid(f"Reading {step} is past the limit of {limit}. Send the table as CSV", code=Code.TOO_LARGE)
