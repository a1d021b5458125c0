"""Look at a picture with the finder network, at a size that suits the tread in it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch

from treadbase import geometry, shipped
from treadbase.marks.finder_net import CELL_PX, LOOK_SHAPE, USUAL_PX_PER_CM, FinderNet, stretched
from treadbase.networks.runtime import fast_precision, to_batch, to_image
from treadbase.networks.weights import load_network

STRIDE_PX = 32  # the backbone's, of which a look's sides must be multiples
LOOK_AREA_PX = LOOK_SHAPE[0] * LOOK_SHAPE[1]
BEST_PX_PER_CM = 15.0
LARGEST_LOOK = 2.2  # times the first look's side
# A tread that is this many times larger or smaller than usual is looked at again.
LOOK_AGAIN = 1.45
SEEN = 0.5  # the chance above which a place counts as marked
SMOOTHING = 2  # the network's cells are interpolated to this many times finer


@dataclass(frozen=True)
class Sighting:
    """Maps over a small grid, which `to_picture` lays on the picture."""

    chance: np.ndarray  # that each place lies on a mark
    log_px_per_cm: np.ndarray  # of the picture, as the tread at each place suggests
    to_picture: np.ndarray

    def px_per_cm(self, region: np.ndarray | None = None) -> float:
        """The picture's scale, judged by the tread in a region of the grid, or in all of it."""
        sureness = self.chance**4 * (1 if region is None else region) + 1e-12
        return float(np.exp(np.average(self.log_px_per_cm, weights=sureness)))

    def on_grid(self, mask: np.ndarray) -> np.ndarray:
        """A mask over the picture, as a region of the grid."""
        return geometry.warp(mask, np.linalg.inv(self.to_picture), self.chance.shape) > 0.5


def sight(
    picture: np.ndarray,
    weights: Path = shipped.FINDER,
    px_per_cm: float | None = None,
    hint: float | None = None,
) -> Sighting:
    """Look at all of a grey picture; then, if its tread is small or large, at a better size.

    A known scale spares the first look, and so does a `hint` of it that the tread bears out.
    """
    zoom = min(np.sqrt(LOOK_AREA_PX / picture.size), 1.25 * LOOK_SHAPE[1] / max(picture.shape))

    def suited(px_per_cm: float) -> float:
        return np.clip(BEST_PX_PER_CM / px_per_cm, zoom / LARGEST_LOOK, zoom * LARGEST_LOOK)

    if px_per_cm:
        return look(picture, suited(px_per_cm), weights)

    if hint and LOOK_AGAIN * suited(hint) < zoom:  # The first look would be too close.
        hinted = look(picture, suited(hint), weights)
        if hinted.chance.max() >= SEEN and times_off(hinted.px_per_cm(), hint) < LOOK_AGAIN:
            return hinted
    first = look(picture, zoom, weights)
    if first.chance.max() < SEEN:
        # A mark may be too small to be seen in a wide view.
        return look(picture, 2 * zoom, weights) if 2 * zoom < 1 else first
    better = suited(first.px_per_cm())
    return first if times_off(better, zoom) < LOOK_AGAIN else look(picture, better, weights)


@torch.inference_mode()
def look(picture: np.ndarray, zoom: float, weights: Path = shipped.FINDER) -> Sighting:
    """One pass of the network over a grey picture, resized by about `zoom`."""
    size = np.maximum(1, np.round(np.array(picture.shape[::-1]) * zoom)).astype(int)
    seen = stretched(cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA))
    # The network has only met pictures of one size, and takes a smaller one for a close-up.
    least = LOOK_SHAPE if seen.shape[1] > len(seen) else LOOK_SHAPE[::-1]
    whole = np.ceil(np.maximum(seen.shape, least) / STRIDE_PX).astype(int) * STRIDE_PX
    top, left = (whole - seen.shape) // (2 * CELL_PX) * CELL_PX
    padded = np.full(whole, np.median(seen), np.float32)
    padded[top : top + len(seen), left : left + seen.shape[1]] = seen
    with fast_precision():
        answer = _network(weights)(FinderNet.describe(to_batch([padded])))

    rows, columns = (max(1, round(side * SMOOTHING / CELL_PX)) for side in seen.shape)

    def smooth(maps: torch.Tensor) -> np.ndarray:
        finer = cv2.resize(to_image(maps[0]), None, fx=SMOOTHING, fy=SMOOTHING)
        return finer[top * SMOOTHING // CELL_PX :, left * SMOOTHING // CELL_PX :][:rows, :columns]

    return Sighting(
        smooth(answer.marked.sigmoid()),
        smooth(answer.log_scale) + np.log(USUAL_PX_PER_CM / zoom),
        geometry.resizing((rows, columns), picture.shape),
    )


def times_off(first: float, second: float) -> float:
    """How many times the larger is the smaller."""
    return max(first / second, second / first)


@cache
def _network(weights: Path) -> FinderNet:
    return load_network(weights, FinderNet)
