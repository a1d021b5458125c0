"""Independent jobs, on this machine's cores or on a Dask cluster, with the same results."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import torch

from treadbase.errors import UsageError

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each worker holds a picture and a network's activations; this many stay under 2 GB.
MAX_LOCAL_WORKERS = 6
CORES = torch.get_num_threads()


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], scheduler: str | None = None
) -> Iterator[Result]:
    """Results in the jobs' order. Few jobs are under way at once, so memory stays flat."""
    with _cluster(scheduler) if scheduler else _local_threads() as (submit, width):
        pending: deque[Any] = deque()
        for job in jobs:
            pending.append(submit(_on_one_core, work, job))
            if len(pending) > 2 * width:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _on_one_core(work: Callable[[Job], Result], job: Job) -> Result:
    # A core for each job beats all cores on one, and keeps sums in the same order everywhere.
    torch.set_num_threads(1)
    return work(job)


@contextmanager
def _local_threads() -> Iterator[tuple[Callable[..., Any], int]]:
    width = min(CORES, MAX_LOCAL_WORKERS)
    pool = ThreadPoolExecutor(width)
    try:
        yield pool.submit, width
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(CORES)


@contextmanager
def _cluster(address: str) -> Iterator[tuple[Callable[..., Any], int]]:
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise UsageError(f"{address}: no Dask scheduler answers there") from None
    with client:
        yield partial(client.submit, pure=False), max(1, sum(client.nthreads().values()))
