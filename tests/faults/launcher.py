"""Runs `cubemill serve` or `dask worker` with each step towards the database written down, and open to sabotage.

A step reads `before fsync input-files/x.csv`, `after commit ingestion.receive.uploads.accept` or `before reply 200`.
While the file `order` holds a fault and a pattern, that fault strikes at each step that matches.
The faults `pause` and `kill_once` take the order away, so they strike only one process, once.
The fault `hold` stops only its own thread, until the order is taken away.
"""

import errno
import os
import re
import runpy
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from asyncpg.transaction import Transaction
from uvicorn.protocols.http.httptools_impl import RequestResponseCycle

from cubemill.ingestion.validate import upload
from cubemill.store.files.bucket_client import Bucket
from cubemill.store.files.local import Folders

# The modules that open a transaction for their caller, after whom the step is named.
WRAPPERS = ("contextlib", "cubemill.store.db.pool", "cubemill.store.db.connection", "cubemill.sources.pull.attempt")


def reach(step):
    with suppress(FileNotFoundError):
        fault, pattern = (CONTROLS / "order").read_text().split(" ", 1)
        if re.search(pattern, step):
            if fault in ("pause", "kill_once"):
                (CONTROLS / "order").unlink()
            os.write(STEPS, f"struck {step}\n".encode())
            if fault == "full":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            if fault == "denied":
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            while fault == "hold" and (CONTROLS / "order").read_text().startswith("hold"):
                time.sleep(0.01)
            if fault != "hold":
                signal.raise_signal(signal.SIGSTOP if fault == "pause" else signal.SIGKILL)
    os.write(STEPS, f"{step}\n".encode())


@contextmanager
def around(step):
    reach(f"before {step}")
    yield
    reach(f"after {step}")


def fsync(descriptor, real=os.fsync):
    with around(f"fsync {os.path.relpath(Path(f'/proc/self/fd/{descriptor}').readlink(), DATA)}"):
        real(descriptor)


def rename(source, target, real=os.rename):
    with around(f"rename {os.path.relpath(source, DATA)} {os.path.relpath(target, DATA)}"):
        real(source, target)


async def end_transaction(self, error_type, *error, real=Transaction.__aexit__):
    if error_type:
        return await real(self, error_type, *error)
    caller = sys._getframe(1)
    while caller.f_globals["__name__"] in WRAPPERS:
        caller = caller.f_back
    with around(f"commit {caller.f_globals['__name__'].removeprefix('cubemill.')}.{caller.f_code.co_name}"):
        return await real(self, error_type, *error)


async def send(self, message, real=RequestResponseCycle.send):
    if "status" in message:
        reach(f"before reply {message['status']} {self.scope['path']}")
    await real(self, message)


def validate_file(file_name, *rest, real=upload.validate_file):
    with around(f"validate {file_name}"):
        return real(file_name, *rest)


def write_down(owner, method):
    """The step names the method and its first argument."""
    real = getattr(owner, method)

    def wrapped(self, subject, *rest):
        with around(f"{method} {subject}"):
            return real(self, subject, *rest)

    setattr(owner, method, wrapped)


if __name__ == "__main__":
    CONTROLS, is_service = Path(sys.argv.pop(1)), sys.argv[1] == "serve"
    DATA = sys.argv[sys.argv.index("--data-dir") + 1] if is_service else CONTROLS
    write_down(Folders, "append")
    for method in ("put", "create", "copy", "delete"):
        write_down(Bucket, method)
    STEPS = os.open(CONTROLS / "steps", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.fsync, os.rename, upload.validate_file = fsync, rename, validate_file
    Transaction.__aexit__, RequestResponseCycle.send = end_transaction, send
    runpy.run_module("cubemill" if is_service else "dask", run_name="__main__")
