"""Sliding patches correct a mark's placement, and must not resize one that is already right."""

import numpy as np
import pytest
import torch

from treadbase import geometry
from treadbase.matching import features
from treadbase.matching.fine import fit_placements
from treadbase.matching.layout import COLUMNS, EVEN, ODD, ROWS

CORNER = np.array([20, 8])


def correction(reference, side, off_by=(0, 0)):
    cells = features.levelled(reference)
    mark = cells[CORNER[0] :, CORNER[1] :][:side, :side]
    stored = features.stored(cells.transpose(1, 2))[None]
    return fit_placements(lambda some: stored[some], [mark], (CORNER + off_by)[None]).correction[0]


def noise(*shape):
    return torch.randn(*shape, EVEN + ODD, generator=torch.Generator().manual_seed(0))


@pytest.mark.parametrize("side", [8, 12, 18])
@pytest.mark.parametrize("pitch", [(1, 1), (2, 2), (1, COLUMNS), (3, 2)])
def test_a_fragment_of_a_repeating_tread_keeps_its_size(side, pitch):
    reference = noise(*pitch).tile(ROWS, COLUMNS, 1)[:ROWS, :COLUMNS]
    assert geometry.scale_of(correction(reference, side)) == pytest.approx(1, abs=0.05)


def test_a_mark_that_lies_a_little_off_is_moved_back():
    moved = correction(noise(ROWS, COLUMNS), 12, off_by=(2, -1))
    assert moved == pytest.approx(geometry.translation(-1, 2), abs=0.2)
