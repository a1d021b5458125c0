"""Fit the texture's projection. It is closed-form, and needs no labels.

The projection keeps the directions in which windows differ most from tread to tread, and least
between a print and its own negative, mirror image or simulated mark. It sees no real mark, so one
index serves every fold. Real marks only say what is usual of marks, and how they vary.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator

from treadbase import geometry
from treadbase.errors import UsageError
from treadbase.formats.images import blur
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.matching import features, texture
from treadbase.matching.layout import TEXTURE
from treadbase.matching.poses import Frame
from treadbase.matching.query import renditions
from treadbase.matching.texture import Texture
from treadbase.networks.weights import save_network
from treadbase.research.evaluation import fid300
from treadbase.research.training import turns
from treadbase.research.training.lab_prints import LabPrints
from treadbase.system.progress import Progress, silent

FEWEST_PRINTS, MOST_PRINTS = 4, 160
COMPONENTS = 200  # the strongest, among which the steadiest are kept
QUIETING = 3.0  # how far a direction is turned down for being unsteady
TURN_SPREAD_DEGREES, SIZE_SPREAD = 5.0, 0.04  # by which a mark may be off its reference
FLOOR = 1e-3  # of the mean variance, for when the prints are few


@dataclass(frozen=True)
class _Seen:
    """The windows of one print, each (window, channel)."""

    clean: torch.Tensor
    flipped: torch.Tensor  # of its negative, its mirror image or the like, put back
    dirty: torch.Tensor  # of a simulated mark, put back


@torch.inference_mode()
def fit_texture(
    out: Path,
    prints: LabPrints,
    real: Path | None = None,
    folds: int = 0,
    progress: Progress = silent,
) -> Path:
    """Write `texture.safetensors` in the folder `out`, and one without each fold of `real`."""
    if len(prints) < FEWEST_PRINTS:
        raise UsageError(f"the texture needs at least {FEWEST_PRINTS} lab prints")
    rng = np.random.default_rng(0)
    seen = [_seen(rng, clean) for clean in turns.clean_prints(prints, MOST_PRINTS, progress)]
    questions = fid300.read_questions(real) if real else []
    marks = [_windows_of_mark(question.mark) for question in questions]
    fold_of = fid300.folds_of(questions, folds) if folds and real else []
    for left_out in set(fold_of):
        others = [mark for mark, fold in zip(marks, fold_of, strict=True) if fold != left_out]
        save_network(_fitted(seen, others), out / f"texture-without-{left_out}.safetensors")
    save_network(_fitted(seen, marks), out / "texture.safetensors")
    return out / "texture.safetensors"


def _seen(rng: Generator, clean: np.ndarray) -> _Seen:
    sharp = blur(clean, features.REFERENCE_BLUR_PX)
    flipping = geometry.scaling(*rng.choice([-1, 1], 2))
    sizing = geometry.scaling(rng.normal(1, SIZE_SPREAD))
    erring = geometry.rotation(rng.normal(0, TURN_SPREAD_DEGREES)) @ sizing
    return _Seen(
        _windows_through(np.eye(3), sharp),
        _windows_through(flipping, 1 - sharp if rng.random() < 0.5 else sharp),
        _windows_through(erring @ flipping, turns.dirtied(rng, clean)),
    )


def _windows_through(linear: np.ndarray, picture: np.ndarray) -> torch.Tensor:
    """Those of the picture moved about its middle, each put back in its own place."""
    moving = geometry.centred(linear, picture.shape, picture.shape)
    moved = turns.evened(geometry.warp(picture, moving, picture.shape, None))
    cells = texture.cells_of(features.stages_of(moved))
    shape = cells.shape[0], cells.shape[1]
    to_cells = geometry.centred(linear, shape, shape)
    cover = features.warped(torch.ones_like(cells[..., :1]), to_cells, shape)
    put_back = features.warped(cells, to_cells, shape) / (cover + 1e-6)
    return texture.windows_of(put_back, cover[..., 0])[0].flatten(0, 1)


def _windows_of_mark(path: Path) -> torch.Tensor:
    [rendition] = renditions(Mark.read(path, Recipe().given(fid300.PX_PER_CM)))
    raw = Frame.around(rendition, 0).seen(rendition)
    return raw.windows[raw.is_covered]


def _fitted(seen: list[_Seen], real: list[torch.Tensor]) -> Texture:
    """With no `real` marks' windows, the simulated ones stand in."""
    clean, flipped, dirty = (
        torch.cat([getattr(one, kind) for one in seen]) for kind in ("clean", "flipped", "dirty")
    )
    marks = torch.cat(real) if real else dirty
    network = Texture().to(clean.device)
    network.reference_mean, network.mark_mean = clean.mean(0), marks.mean(0)
    network.projection = projection = _projection(clean, flipped, dirty)

    def spread(windows: torch.Tensor) -> torch.Tensor:
        return _covariance(clean @ projection) + _covariance(windows @ projection)

    # The projection whitens simulated marks, and this makes it whiten real ones instead.
    network.rewhitening = torch.linalg.inv(spread(marks)) @ spread(dirty)
    return network


def _projection(clean: torch.Tensor, flipped: torch.Tensor, dirty: torch.Tensor) -> torch.Tensor:
    """(the backbone's channel, ours), from (window, channel) of the same places."""
    unit = clean.std(0) + FLOOR * clean.std()
    clean, flipped, dirty = clean / unit, flipped / unit, dirty / unit
    variances, axes = torch.linalg.eigh(_covariance(clean) + _covariance(dirty))
    whitening = axes[:, -COMPONENTS:] / variances[-COMPONENTS:].sqrt()

    unsteadiness = _covariance(dirty - clean) + 2 * _covariance(flipped - clean)
    variances, axes = torch.linalg.eigh(whitening.T @ unsteadiness @ whitening)
    gains = (1 + QUIETING * variances / variances.mean()) ** -0.5
    return whitening @ (axes * gains)[:, :TEXTURE] / unit[:, None]


def _covariance(samples: torch.Tensor) -> torch.Tensor:
    plain = torch.cov(samples.T)
    return plain + FLOOR * plain.diag().mean() * torch.eye(len(plain), device=plain.device)
