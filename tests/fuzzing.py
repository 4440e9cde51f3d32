"""What the fuzz tests share. `FUZZ_SEEDS=1000` makes their runs longer."""

import os
import signal
from contextlib import contextmanager

import pytest

HANG_SECONDS = 10  # of processor time, which a busy machine does not stretch


def seeds(usual):
    return range(int(os.environ.get("FUZZ_SEEDS", usual)))


@contextmanager
def bounded(*case):
    """Fails if the block hangs, and names the case in any failure."""
    before = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"still at work after {HANG_SECONDS} s"))
    signal.setitimer(signal.ITIMER_PROF, HANG_SECONDS)
    try:
        yield
    except BaseException as error:
        error.add_note(f"The case: {case!r}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
