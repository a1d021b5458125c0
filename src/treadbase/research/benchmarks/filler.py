"""Pad a library to national size with distinct treads, for benchmarks only.

Each filler is spliced from bands of other treads, some generated and some real. The splicing is
done on features, since 50,000 passes of the backbone would outlast the benchmark. Fillers have no
originals, so such a library is good for nothing else.
"""

import hashlib
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np
import torch

from treadbase.library.derived_files import stocking
from treadbase.library.records import Derivation, LibraryAction, Reference
from treadbase.library.store import Store
from treadbase.matching import features
from treadbase.matching.index import described
from treadbase.matching.layout import COARSE_SHAPE, STORED_UNIT, TEXTURE_SHAPE, Description
from treadbase.research.synthesis.moulded import moulded_sole
from treadbase.system.database import now
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress, silent


def source_treads(store: Store, files: Collection[str], generated: int) -> list[Description]:
    """The library's references with these file names, and some generated soles."""

    def generate(number: int) -> Description:
        return matcher.describe(~moulded_sole(np.random.default_rng([7, number])).contact)[0]

    matcher = store.matcher
    slots = [reference.slot for reference in store.references() if reference.file in files]
    real = described(store.index, np.array([slot for slot in slots if slot is not None], int))
    return [*real, *run_jobs(generate, range(generated))]


def fill(
    store: Store, size: int, treads: Sequence[Description], progress: Progress = silent
) -> None:
    """Add fillers until the library holds `size` references."""
    made_by, identity = store.makers()["print"], str(np.eye(3).tolist())
    with stocking(store) as shelf:
        transaction, matcher = shelf.transaction, made_by.split()[0]
        numbers = range(transaction.count(), size)
        spliced = run_jobs(lambda number: _spliced(np.random.default_rng(number), treads), numbers)
        for number, tread in zip(numbers, spliced, strict=True):
            name = f"filler-{number:05d}"
            sha256, design = hashlib.sha256(name.encode()).hexdigest(), transaction.new_design()
            filler = transaction.add(
                Reference(0, sha256, name, "print", source="filler", added=now(), design=design)
            )
            slot, checksum = shelf.put_features(matcher, tread)
            transaction.put_derived(filler, Derivation(made_by, slot, checksum, 0, identity), None)
            transaction.log(LibraryAction.ADD, name)
            progress(number + 1, size)


def _spliced(rng: np.random.Generator, treads: Sequence[Description]) -> Description:
    """Four bands from toe to heel, each from its own tread and moved a little."""
    rows, windows = COARSE_SHAPE[0], TEXTURE_SHAPE[0]
    cuts = [0, *(np.arange(1, 4) * rows // 4 + rng.integers(-2, 3, 3)), rows]
    fine, coarse, deep, texture = [], [], [], []
    for top, bottom in pairwise(cuts):
        tread = treads[int(rng.integers(len(treads)))]
        shift = rng.integers(max(-2, -top), min(2, rows - bottom) + 1)
        coarse.append(tread.coarse[top + shift : bottom + shift])
        deep.append(tread.deep[top + shift : bottom + shift])
        fine.append(tread.fine[2 * (top + shift) : 2 * (bottom + shift)])
        texture.append(tread.texture[top * windows // rows : bottom * windows // rows])
    halves = np.concatenate(coarse), np.concatenate(deep)
    sketch = features.sketched(*(torch.from_numpy(part) / STORED_UNIT for part in halves))
    return Description(
        np.concatenate(fine), *halves, features.stored(sketch), np.concatenate(texture)
    )
