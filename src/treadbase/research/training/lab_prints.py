"""The lab prints to which the search's projections, turns and texture are fitted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treadbase.errors import InputError, UsageError
from treadbase.formats.images import read_image
from treadbase.marks.finder import SHIPPED_FINDER, Finder
from treadbase.soles.lab_print import standard_print
from treadbase.system.progress import Progress


@dataclass(frozen=True)
class LabPrints:
    """Their scans, and what cuts each print out."""

    files: Sequence[Path]
    finder: Finder = SHIPPED_FINDER

    def __len__(self) -> int:
        return len(self.files)

    def spread(self, most: int, progress: Progress) -> Iterator[np.ndarray]:
        """An even spread of them, each cleaned and in the standard frame."""
        chosen = self.files[:: max(1, len(self) // most)][:most]
        for done, path in enumerate(chosen, 1):
            try:
                yield standard_print(read_image(path, grey=True), finder=self.finder).picture
            except InputError as error:
                raise UsageError(f"{path}: {error}") from None
            progress(done, len(chosen))
