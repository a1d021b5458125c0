"""Where a search gets references' features from: a library's files, or memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from treadbase.matching.layout import SHAPES, Description, Part
from treadbase.matching.records import Records


class Descriptions(Protocol):
    """The descriptions of some references, each known by its slot."""

    def read(self, part: Part, slots: np.ndarray) -> np.ndarray:
        """(slot, *SHAPES[part]) 8-bit integers."""
        ...


@dataclass(frozen=True)
class Index:
    """One file for each part of a description.

    Which slots are in use is the caller's record, so a write cut short is harmless.
    """

    folder: Path

    def read(self, part: Part, slots: np.ndarray) -> np.ndarray:
        return self._file(part).read(slots)

    def write(self, slot: int, description: Description) -> None:
        """Add a description. Until `sync`, a power cut may lose it."""
        for part in SHAPES:
            self._file(part).write(slot, getattr(description, part))

    def sync(self) -> None:
        """Make what has been written survive a power cut."""
        for part in SHAPES:
            self._file(part).sync()

    @property
    def reach(self) -> int:
        """The first slot that some file does not reach."""
        return min(self._file(part).extent()[1] for part in SHAPES)

    def compact(self, slots: np.ndarray, next_slot: int) -> None:
        """Drop the records of every other slot, from each file that has any."""
        for part in SHAPES:
            if self._file(part).extent()[0] > len(slots):
                self._file(part).compact(slots, next_slot)

    def _file(self, part: Part) -> Records:
        return Records(self.folder / f"{part}.i8", SHAPES[part])


@dataclass(frozen=True)
class InMemory:
    """Descriptions whose slots are their places in a list."""

    descriptions: Sequence[Description]

    def read(self, part: Part, slots: np.ndarray) -> np.ndarray:
        return np.stack([getattr(self.descriptions[slot], part) for slot in slots.tolist()])


def described(index: Descriptions, slots: np.ndarray) -> list[Description]:
    """The whole descriptions at these slots."""
    return [*map(Description, *(index.read(part, slots) for part in SHAPES))]


def in_runs(
    score: Callable[[np.ndarray], np.ndarray],
    index: Descriptions,
    part: Part,
    slots: np.ndarray,
    at_once: int,
) -> np.ndarray:
    """`score` of each slot's record, which is read with a few others."""
    first = score(index.read(part, slots[:at_once]))
    # Small results that were kept apart would lie between the freed runs, and pin them all.
    scores = np.empty((len(slots), *first.shape[1:]), first.dtype)
    scores[:at_once] = first
    for start in range(at_once, len(slots), at_once):
        scores[start : start + at_once] = score(index.read(part, slots[start : start + at_once]))
    return scores
