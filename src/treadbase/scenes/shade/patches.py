"""A photo cut along its edges into a few thousand patches, and least squares over their graph."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from treadbase.formats.images import blur, quantise, to_linear
from treadbase.scenes.tones import Tones

EDGE_FLOOR = 0.01  # linear; darker than this, an edge is mostly noise
SMALL_PHOTO_PX = 1000  # below this, patches are made smaller too
CLEAR_BRIGHTNESS = 0.03  # linear; hue is believed less and less below it
BURNT_CLARITY = 0.2  # how far the hue of a burnt-out patch is believed


class Anchor(NamedTuple):
    """(P,) each: a value that each patch is pulled towards, and how strongly."""

    weight: np.ndarray
    target: np.ndarray


@dataclass(frozen=True)
class PatchGraph:
    """P patches, and the B borders between them."""

    labels: np.ndarray  # (H, W): each pixel's patch
    area: np.ndarray  # (P,) pixels
    centre: np.ndarray  # (P, 2): column and row
    light: np.ndarray  # (P,) log brightness
    hue: np.ndarray  # (P, 2), as in `Tones`
    burnt: np.ndarray  # (P,): the share of its pixels
    first: np.ndarray  # (B,): the patch on one side of a border
    second: np.ndarray  # (B,): and on the other
    length: np.ndarray  # (B,) pixels

    def __len__(self) -> int:
        return len(self.area)

    @property
    def side_px(self) -> float:
        """How wide a typical patch is."""
        return float(np.sqrt(self.area.mean()))

    @property
    def clarity(self) -> np.ndarray:
        """0..1: how far each hue can be believed."""
        bright_enough = np.minimum(np.exp(self.light) / CLEAR_BRIGHTNESS, 1)
        return bright_enough * (1 - (1 - BURNT_CLARITY) * self.burnt)

    def picture(self, values: np.ndarray) -> np.ndarray:
        """Each pixel with its patch's value."""
        return values.astype(np.float32)[self.labels]

    def step(self, values: np.ndarray) -> np.ndarray:
        """The difference across each border."""
        return values[self.first] - values[self.second]

    def lesser(self, values: np.ndarray) -> np.ndarray:
        """The smaller of the two values at each border."""
        return np.minimum(values[self.first], values[self.second])

    def solve(
        self, stiffness: np.ndarray, steps: np.ndarray | float, *anchors: Anchor
    ) -> np.ndarray:
        """The (P,) values x that minimise a sum over borders and, for each anchor, over patches:

        stiffness * (step(x) - steps)^2 + weight * (x - target)^2
        """
        borders = np.arange(len(self.first))
        signs = np.repeat([1.0, -1.0], len(borders))
        places = np.r_[borders, borders], np.r_[self.first, self.second]
        # (B, P): `step` as a matrix.
        difference = sparse.csr_array((signs, places), (len(borders), len(self)))
        anchoring = sparse.diags_array(sum(anchor.weight for anchor in anchors))
        system = difference.T @ (difference * stiffness[:, None]) + anchoring
        pull = difference.T @ (stiffness * steps) + sum(a.weight * a.target for a in anchors)
        # The system is symmetric and positive definite, so it needs no pivoting.
        factors = splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
        return factors.solve(pull)


def percentile(values: np.ndarray, percent: float, weights: np.ndarray) -> float:
    """Of (P,) weighted values."""
    return float(np.percentile(values, percent, weights=weights, method="inverted_cdf"))


def cut_into_patches(photo: np.ndarray, tones: Tones) -> PatchGraph:
    """A watershed, whose borders lie where the photo changes fastest, even in a penumbra."""
    labels, steepness = _watershed(photo)
    flat_labels = labels.ravel()
    # Pixels on an edge mix two patches, so the calm ones count for more.
    weight = 1 / (steepness.ravel() + 0.5)
    total = np.bincount(flat_labels, weight)

    def mean(picture: np.ndarray) -> np.ndarray:
        return np.bincount(flat_labels, weight * picture.ravel()) / total

    rows, columns = np.mgrid[: labels.shape[0], : labels.shape[1]]
    first, second, length = _borders(labels)
    return PatchGraph(
        labels=labels,
        area=np.bincount(flat_labels),
        centre=np.c_[mean(columns), mean(rows)],
        light=mean(tones.light),
        hue=np.c_[mean(tones.hue[..., 0]), mean(tones.hue[..., 1])],
        burnt=mean(tones.burnt),
        first=first,
        second=second,
        length=length,
    )


def _watershed(photo: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Labels from 0, and the size of the photo's gradient."""
    smoothing_px, seed_spacing_px = (0.9, 5) if max(photo.shape) > SMALL_PHOTO_PX else (0.45, 3)
    logs = np.log(to_linear(photo) + EDGE_FLOOR)
    smooth = blur(logs, smoothing_px)
    squares = cv2.Sobel(smooth, -1, 1, 0) ** 2 + cv2.Sobel(smooth, -1, 0, 1) ** 2
    steepness = blur(np.sqrt(squares.sum(2)), smoothing_px)
    calmest = steepness <= cv2.erode(steepness, np.ones((seed_spacing_px,) * 2))
    _, seeds = cv2.connectedComponents(calmest.astype(np.uint8))

    # OpenCV gives no label to the picture's rim, nor to the lines between basins.
    stored = quantise(1 - blur(logs, 0.6) / np.log(EDGE_FLOOR))
    padded = np.pad(stored, ((1, 1), (1, 1), (0, 0)), "edge")
    labels = cv2.watershed(padded, np.pad(seeds, 1))[1:-1, 1:-1].astype(np.float32)
    while labels.min() < 1:
        labels = np.where(labels < 1, cv2.dilate(labels, np.ones((3, 3))), labels)
    return labels.astype(np.intp) - 1, steepness


def _borders(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The two patches at each border, and its length, from every pair of neighbouring pixels."""
    here = np.r_[labels[1:].ravel(), labels[:, 1:].ravel()]
    there = np.r_[labels[:-1].ravel(), labels[:, :-1].ravel()]
    count = labels.max() + 1
    codes = (np.minimum(here, there) * count + np.maximum(here, there))[here != there]
    pairs, length = np.unique(codes, return_counts=True)
    return pairs // count, pairs % count, length
