"""Lay another colourway on each prepared photo that has one, so that both must give one tread."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from treadbase.formats.images import read_image, write_image
from treadbase.library.fusions import stored_tread
from treadbase.library.library import Library
from treadbase.library.records import Reference
from treadbase.research.training.labels import name_by_hash
from treadbase.soles.fusion import SAME_TREAD
from treadbase.soles.registration import register
from treadbase.system.progress import Progress, silent

SAME_PICTURE = 0.95  # A copy of a photo agrees more than this, and would teach nothing.


def add_colourways(folder: Path, library: Library, progress: Progress = silent) -> int:
    """Write `colourway/` for those of a library's photos that the folder has. Returns how many."""
    written = 0
    pairs = [*_pairs(folder, library)]
    for done, (own, other) in enumerate(pairs, 1):
        fixed, moving = (stored_tread(library.store.pictures(photo)) for photo in (own, other))
        registration = register(fixed, moving)
        if SAME_TREAD <= registration.agreement < SAME_PICTURE:
            moved = registration.moved(read_image(folder / "image" / name_by_hash(other.sha256)))
            write_image(folder / "colourway" / name_by_hash(own.sha256), moved)
            written += 1
        progress(done, len(pairs))
    return written


def _pairs(folder: Path, library: Library) -> Iterator[tuple[Reference, Reference]]:
    """Each photo with the next of its design."""
    designs = defaultdict(list)
    for reference in library.references():
        is_prepared = (folder / "image" / name_by_hash(reference.sha256)).exists()
        if reference.kind == "photo" and is_prepared:
            designs[reference.design].append(reference)
    for photos in designs.values():
        if len(photos) > 1:
            yield from zip(photos, [*photos[1:], photos[0]], strict=True)
