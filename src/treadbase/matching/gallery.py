"""The references that one search runs over, and those that stand for "unrelated"."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from treadbase.matching.index import Descriptions, InMemory, described
from treadbase.matching.layout import Description
from treadbase.matching.matcher import Matcher

# Chance agreement is measured on a sample of references. Fewer give too noisy a spread.
FEWEST_UNRELATED, MOST_UNRELATED = 40, 96
# A sample's scores are clipped at this many median deviations, since a few may be related.
OUTLYING = 4

# From an index and some of its slots, to an array with an entry for each slot.
Scan = Callable[[Descriptions, np.ndarray], np.ndarray]
# Runs a scan of some slots elsewhere, such as on a cluster.
Remote = Callable[[Scan, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Gallery:
    """The arrays have one row for each reference."""

    index: Descriptions
    slots: np.ndarray
    kinds: np.ndarray  # photo or lab print; `peers` says when scores are standardised apart
    feet: np.ndarray  # -1 for a left foot's print on a floor, 1 for a right's, and 0 if unsure
    decoys: int = 0  # how many, at the end, are not the library's
    remote: Remote | None = None
    kept_decoys: Callable[[], list[Description]] | None = None  # the matcher's, but sooner

    @classmethod
    def of(cls, descriptions: Sequence[Description]) -> "Gallery":
        """References of one kind, held in memory."""
        alike = np.zeros(len(descriptions), int)
        return cls(InMemory(descriptions), np.arange(len(descriptions)), alike, alike)

    def __len__(self) -> int:
        return len(self.slots)

    def scan(self, scan: Scan, rows: np.ndarray) -> np.ndarray:
        """What `scan` gives for these rows."""
        slots = self.slots[rows]
        return self.remote(scan, slots) if self.remote else scan(self.index, slots)

    def padded(self, matcher: Matcher) -> "Gallery":
        """A small library says too little about chance, so generated treads are put after it."""
        if len(self) >= 2 * FEWEST_UNRELATED:
            return self
        decoys = self.kept_decoys() if self.kept_decoys else matcher.decoys
        whole = Gallery.of([*described(self.index, self.slots), *decoys])
        return replace(whole, feet=np.pad(self.feet, (0, len(decoys))), decoys=len(decoys))

    def peers(self) -> list[np.ndarray]:
        """Sets of rows that are scored against one another, in the order they are sampled in."""
        groups = [np.flatnonzero(self.kinds == kind) for kind in np.unique(self.kinds)]
        if self.decoys or min(map(len, groups)) < FEWEST_UNRELATED:
            return [np.roll(np.arange(len(self)), self.decoys)]  # Decoys come first.
        return groups


class Baseline:
    """Puts any measure of a gallery's rows on one scale: standard deviations above unrelated."""

    def __init__(self, gallery: Gallery) -> None:
        self._peers = gallery.peers()
        self._samples = [sample(members) for members in self._peers]
        self.unrelated = np.concatenate(self._samples)  # the rows that must always be measured

    def standardised(self, measures: np.ndarray) -> np.ndarray:
        """Each row's measure, against the sample of its peers."""
        result = np.empty(len(measures))
        for members, unrelated in zip(self._peers, self._samples, strict=True):
            middle = np.median(measures[unrelated])
            deviations = measures[unrelated] - middle
            limit = OUTLYING * np.median(np.abs(deviations))
            spread = np.clip(deviations, -limit, limit).std() + 1e-6
            result[members] = (measures[members] - middle) / spread
        return result


def sample(members: np.ndarray) -> np.ndarray:
    """An even spread of references, nearly all of which are unrelated to any one mark.

    It changes only when the library doubles, so scores hold still while references are added.
    """
    power_of_two = 1 << (len(members).bit_length() - 1)
    oldest = members[: max(FEWEST_UNRELATED, power_of_two)]
    return oldest[np.unique(np.linspace(0, len(oldest) - 1, MOST_UNRELATED).astype(int))]


def best(scores: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """The `count` highest of these rows, best first."""
    return among[np.argsort(-scores[among], kind="stable")[:count]]
