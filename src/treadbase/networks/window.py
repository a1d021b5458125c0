"""Training items that are made once and drawn many times."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import count
from typing import Generic, TypeVar

import cv2
import psutil
from numpy.random import Generator
from torch.utils.data import DataLoader, Dataset

from treadbase.networks.runtime import device

MOST_WORKERS = 15  # for one GPU

Item = TypeVar("Item")


class Window(Generic[Item]):
    """Draws from a window that slides along an endless run of items, `pace` of them a step.

    Making an item costs more than learning from it, so each is used several times while it is
    in memory. What is drawn depends only on the step and the generator, so runs resume exactly.
    """

    def __init__(self, make: Callable[[int], Item], size: int, pace: float) -> None:
        # With room to spare, or an item that is still in the window could be pushed out.
        self.make = lru_cache(size * 3 // 2)(make)
        self.size = size
        self.pace = pace

    def draw(self, rng: Generator, step: int) -> Item:
        """Any one of the `size` items that the window holds at this step."""
        return self.make(int(step * self.pace) + int(rng.integers(self.size)))


class WindowAhead(Generic[Item]):
    """A `Window` that keeps a GPU busy, by making its items in advance on the other cores.

    It starts with `first` items and grows to its size, so that training starts at once. Each item
    passes through `store` as it arrives.
    """

    def __init__(
        self,
        make: Callable[[int], Item],
        store: Callable[[Item], Item],
        size: int,
        pace: float,
        first: int,
    ) -> None:
        self.make, self.store = make, store
        self.size, self.pace, self.first = size, pace, first
        self.items: deque[Item] = deque(maxlen=size)
        self.coming: Iterator[Item] | None = None
        self.made = 0

    def draw(self, rng: Generator, step: int) -> Item:
        """Any one of the items that the window holds at this step. Steps must not go back."""
        wanted = self.first + int(step * self.pace)
        if self.coming is None:
            self.made = max(0, wanted - self.size)
            self.coming = _made_ahead(self.make, self.made)
        while self.made < wanted:
            self.items.append(self.store(next(self.coming)))
            self.made += 1
        return self.items[int(rng.integers(len(self.items)))]


class _Numbered(Dataset[Item]):
    def __init__(self, make: Callable[[int], Item]) -> None:
        self.make = make

    def __getitem__(self, number: int) -> Item:
        return self.make(number)


def _made_ahead(make: Callable[[int], Item], start: int) -> Iterator[Item]:
    if device().type == "cpu":  # The network needs the cores.
        return map(make, count(start))
    loader = DataLoader(
        _Numbered(make),
        batch_size=None,
        sampler=count(start),
        num_workers=_spare_cores(),
        worker_init_fn=_use_one_core,
    )
    return iter(loader)


def _spare_cores() -> int:
    """Of this process's share of the machine, under torchrun too."""
    share = (psutil.cpu_count() or 1) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(max(share - 1, 0), MOST_WORKERS)


def _use_one_core(number: int) -> None:
    cv2.setNumThreads(0)
