"""Training items that are made once and drawn many times."""

from collections.abc import Callable
from functools import lru_cache
from typing import Generic, TypeVar

from numpy.random import Generator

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
