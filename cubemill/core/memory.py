"""Giving freed memory back to the system."""

import ctypes

_C_LIBRARY = ctypes.CDLL(None)


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, so without this the peaks of one file after another would add up."""
    if hasattr(_C_LIBRARY, "malloc_trim"):
        _C_LIBRARY.malloc_trim(0)
