"""The weights that read a scene photo. Naming them needs no torch."""

from dataclasses import dataclass
from pathlib import Path

from treadbase import shipped


@dataclass(frozen=True)
class Finder:
    """The files that `train finder` and `train ruler` write."""

    tread: Path = shipped.FINDER
    ruler: Path = shipped.RULER


SHIPPED_FINDER = Finder()
