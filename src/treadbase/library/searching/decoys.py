"""A library keeps its decoys' descriptions, since making them takes longer than a search."""

import io
from contextlib import suppress
from zipfile import BadZipFile

import numpy as np

from treadbase.errors import StorageError
from treadbase.library.store import Store
from treadbase.matching.layout import SHAPES, Description
from treadbase.system.files import write_atomically

FILE = "decoys.npz"  # beside the index, so that it goes when the matcher changes
UNREADABLE = OSError, BadZipFile, ValueError, KeyError, EOFError


def kept_decoys(store: Store) -> list[Description]:
    """Made again if the file is missing or fails its own checksums."""
    path = store.derived / FILE
    with (
        suppress(*UNREADABLE),
        np.load(path) as kept,
    ):
        return [*map(Description, *(kept[part] for part in SHAPES))]
    decoys, file = store.matcher.decoys, io.BytesIO()
    if not store.db.read_only:
        parts = {part: [getattr(decoy, part) for decoy in decoys] for part in SHAPES}
        np.savez(file, allow_pickle=False, **parts)
        with suppress(OSError, StorageError):  # A full disk must not stop a search.
            write_atomically(path, file.getvalue())
    return decoys
