"""How this process treats its memory."""

import atexit
import ctypes
import gc
import platform

# The options of glibc's mallopt(3).
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_ARENA_MAX = -8
NEW_OBJECTS_A_COLLECTION = 20_000  # Python's own is 700.


def keep_freed_memory() -> None:
    """Stop glibc returning every large tensor to the system, which costs a third of a run.

    It changes the whole process, so the command line calls it and the library never does.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL("libc.so.6")
        libc.mallopt(M_TRIM_THRESHOLD, 512 << 20)
        libc.mallopt(M_MMAP_THRESHOLD, 128 << 20)
        libc.mallopt(M_ARENA_MAX, 1)  # Or each thread would keep that much for itself.


def collect_seldom() -> None:
    """Stop the collector walking through torch's modules as they load, and again on exit.

    That is a tenth of a short command. It too is for the command line alone.
    """
    gc.set_threshold(NEW_OBJECTS_A_COLLECTION)
    atexit.register(gc.freeze)
