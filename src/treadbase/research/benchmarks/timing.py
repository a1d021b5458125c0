"""The time and memory that benchmarks report."""

import sys
import time
from collections.abc import Callable, Iterable
from statistics import fmean
from typing import TypeVar

Item = TypeVar("Item")


def seconds_of(work: Callable[[Item], object], item: Item) -> float:
    """The time of one call."""
    start = time.perf_counter()
    work(item)
    return time.perf_counter() - start


def seconds_each(work: Callable[[Item], object], items: Iterable[Item]) -> float:
    """The mean time, after one call to warm up."""
    listed = list(items)
    work(listed[0])
    return fmean(seconds_of(work, item) for item in listed)


def peak_gb() -> float:
    """The most memory that this process has held.

    On Linux it is never less than what its parent held on starting it, so start it from a shell.
    """
    if sys.platform == "win32":
        import psutil

        peak_bytes = psutil.Process().memory_info().peak_wset
    else:
        import resource

        unit_bytes = 1 if sys.platform == "darwin" else 1024
        peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes
    return round(peak_bytes / 2**30, 2)
