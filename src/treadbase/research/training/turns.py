"""Pieces of tread seen at many angles, and the matrices that steer features between those.

It is closed-form, and sees only lab prints and the marks that are simulated from them.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator

from treadbase import geometry
from treadbase.formats.images import blur
from treadbase.matching import features
from treadbase.matching.features import REFERENCE_BLUR_PX, Raw
from treadbase.matching.layout import REFERENCE_PX, STANDARD_TO_REFERENCE
from treadbase.matching.steering import MOST_STEPS, STEP_DEGREES, STEPS, Steering
from treadbase.networks.weights import save_network
from treadbase.research.synthesis.marks import simulate_mark
from treadbase.research.training.lab_prints import LabPrints
from treadbase.system.progress import Progress, silent

PIECE = (192, 192)  # pixels, as wide as a sole
MOST_PRINTS = 100
RIDGE = 2e-3  # of each channel's own variance
# Least squares shrinks what it cannot predict, and what is left agrees too well with strangers.
# So the shrinking is mostly undone: it is raised to this power.
SHRINKING_POWER = 0.3


@torch.inference_mode()
def fit_steering(out: Path, prints: LabPrints, progress: Progress = silent) -> Path:
    """Write `steering.safetensors` in the folder `out`, and return its path."""
    rng, network = np.random.default_rng(0), Steering()
    angles = STEP_DEGREES * np.arange(2 * MOST_STEPS)
    views = [
        [Raw.of(_turned(piece, angle)).cells for angle in angles + rng.uniform(0, 360)]
        for piece in _pieces(rng, clean_prints(prints, MOST_PRINTS, progress))
    ]
    for kind in ("fine", "deep"):
        maps = [[getattr(view, kind) for view in of_piece] for of_piece in views]
        for matrix, step in zip(getattr(network, kind), STEPS, strict=True):
            if step:
                matrix.copy_(_unshrunk_fit(*_pairs(maps, step)))
    save_network(network, out / "steering.safetensors")
    return out / "steering.safetensors"


def clean_prints(prints: LabPrints, most: int, progress: Progress) -> Iterator[np.ndarray]:
    """An even spread of them, each in a reference's frame."""
    for standard in prints.spread(most, progress):
        yield geometry.warp(standard, STANDARD_TO_REFERENCE, REFERENCE_PX, None)


def _pieces(rng: Generator, prints: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """A square of each print, evened out. Half are made into marks, of either tone."""
    for number, clean in enumerate(prints):
        top, left = rng.integers(len(clean) - PIECE[0]), (clean.shape[1] - PIECE[1]) // 2
        piece = clean[top : top + PIECE[0], left : left + PIECE[1]]
        yield evened(dirtied(rng, piece) if number % 2 else blur(piece, REFERENCE_BLUR_PX))


def dirtied(rng: Generator, clean: np.ndarray) -> np.ndarray:
    """A simulated mark that is not too faint to learn from."""
    mark = simulate_mark(rng, clean, clarity=rng.uniform(0.3, 1))
    return 1 - mark if rng.random() < 0.5 else mark


def evened(picture: np.ndarray) -> np.ndarray:
    return features.even_out(picture, np.ones(picture.shape, bool)).astype(np.float32)


def _turned(piece: np.ndarray, degrees: float) -> np.ndarray:
    matrix = geometry.centred(geometry.rotation(degrees), PIECE, PIECE)[:2]
    return cv2.warpAffine(
        piece, matrix, PIECE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )


def _pairs(maps: Sequence[Sequence[torch.Tensor]], steps: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Two (cell, channel): cells moved by a turn, and those that the turned picture really has.

    `maps` is by piece, and then by how many steps it is turned.
    """
    side = len(maps[0][0])
    shape = side, side
    back = geometry.centred(geometry.rotation(-steps * STEP_DEGREES), shape, shape)
    # The corners of one view are not in the other.
    in_both = torch.from_numpy(np.hypot(*(np.indices(shape) - (side - 1) / 2)) < (side - 1.5) / 2)
    moved, seen = [], []
    for views in maps:
        for start in range(max(0, -steps), len(views) - max(0, steps)):
            moved.append(features.warped(views[start], back, shape, sharp=True)[in_both])
            seen.append(views[start + steps][in_both])
    return torch.cat(moved), torch.cat(seen)


def _unshrunk_fit(inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """A square matrix from one (sample, channel) to the other, whose spread it nearly keeps."""
    own, cross = ((inputs.T @ side).double() for side in (inputs, targets))
    variances, axes = torch.linalg.eigh(own + RIDGE * own.diag().diag())
    variances = variances.clamp(min=1e-9 * variances.max())
    whitening, colouring = axes / variances.sqrt(), (axes * variances.sqrt()).T
    left, shrinking, right = torch.linalg.svd(whitening.T @ cross @ whitening)
    return (whitening @ (left * shrinking**SHRINKING_POWER) @ right @ colouring).float()
