"""The summaries of many profiles, so that a new item is compared without describing them again."""

import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from treadbase.intelligence.linking.profile import Profile, Summary, stored_part
from treadbase.matching.gallery import Gallery
from treadbase.matching.layout import SCANNED, SHAPES, Part

# From a key to what `Profile.to_bytes` wrote, or to None if that has just been erased.
Load = Callable[[int], bytes | None]


@dataclass(frozen=True)
class Held:
    """What an index held at one moment, by row. It serves as the features of a gallery."""

    keys: list[int]
    summaries: list[Summary]
    load: Load

    def __len__(self) -> int:
        return len(self.keys)

    def read(self, part: Part, slots: np.ndarray) -> np.ndarray:
        """An item that has gone has blank features, and so agrees with nothing."""
        if part in SCANNED:
            return np.stack([getattr(self.summaries[row], part) for row in slots.tolist()])
        contents = (self.load(self.keys[row]) for row in slots.tolist())
        blank = np.zeros(SHAPES[part], np.int8)
        return np.stack([stored_part(content, part) if content else blank for content in contents])

    @property
    def gallery(self) -> Gallery:
        """All of one kind, and of either foot."""
        alike = np.zeros(len(self), int)
        return Gallery(self, np.arange(len(self)), alike, alike)

    def profile(self, row: int) -> Profile | None:
        content = self.load(self.keys[row])
        return Profile.from_bytes(content) if content else None


class ProfileIndex:
    """Lives in memory and writes nothing. Threads may share one."""

    def __init__(self, load: Load) -> None:
        self._load, self._lock = load, threading.Lock()
        self._summaries: dict[int, Summary] = {}

    @classmethod
    def of(cls, profiles: Mapping[int, Profile]) -> "ProfileIndex":
        """Of profiles that are stored nowhere else."""
        index = cls({key: profile.to_bytes() for key, profile in profiles.items()}.get)
        for key, profile in profiles.items():
            index.add(key, profile.summary_bytes())
        return index

    def __len__(self) -> int:
        return len(self._summaries)

    def __contains__(self, key: int) -> bool:
        return key in self._summaries

    def keys(self) -> list[int]:
        with self._lock:
            return list(self._summaries)

    def add(self, key: int, summary: bytes) -> None:
        """Hold what `Profile.summary_bytes` wrote, in place of whatever had that key."""
        read = Summary.from_bytes(summary)
        with self._lock:
            self._summaries[key] = read

    def remove(self, key: int) -> None:
        """Forget an item, if it is held."""
        with self._lock:
            self._summaries.pop(key, None)

    def held(self, exclude: Collection[int] = ()) -> Held:
        """In the order of their keys, so that results do not depend on how it was filled."""
        with self._lock:
            keys = sorted(self._summaries.keys() - set(exclude))
            return Held(keys, [self._summaries[key] for key in keys], self._load)
