"""Test-time augmentation: the mean prediction over flipped, turned and rescaled copies.

From ShoeRinsics (Shafique et al., WACV 2023), section 6.1.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from treadbase import geometry

FLIPS = [geometry.scaling(x, y) for x, y in product((1, -1), repeat=2)]
# The paper's 24 (section 6.1): four flips at five angles, and four scales.
VARIANTS = {
    1: FLIPS[:1],
    2: [FLIPS[0], FLIPS[-1]],
    4: FLIPS,
    24: [
        *(geometry.rotation(angle) @ flip for flip in FLIPS for angle in (0, 5, 10, -5, -10)),
        *(geometry.scaling(scale) for scale in (0.5, 0.8, 1.5, 1.8)),
    ],
}
STRIDE_PX = 32  # A network takes sides that are multiples of this.
# By name: (H, W) and (H, W, 3) maps, and the light's (17,) logits.
Maps = dict[str, np.ndarray]


def averaged(run: Callable[[np.ndarray], Maps], view: np.ndarray, variants: int) -> Maps:
    """`run` each variant of the view, and average the maps back in the view's own frame."""
    if variants == 1:
        return run(view)
    shape, totals = view.shape[:2], Maps()
    for linear in VARIANTS[variants]:
        extent = np.abs(linear[:2, :2]) @ shape[::-1]
        frame = tuple(int(np.ceil(side / STRIDE_PX - 1e-6)) * STRIDE_PX for side in extent[::-1])
        matrix = geometry.centred(linear, shape, frame)
        moved = [  # OpenCV warps at most four channels at once.
            geometry.warp(part, matrix, frame, None) for part in (view[..., :3], view[..., 3:])
        ]
        for name, values in run(np.dstack(moved)).items():
            if values.ndim > 1:
                values = geometry.warp(values, np.linalg.inv(matrix), shape, None)
            if name == "normal":
                values[..., :2] = 0.5 + (values[..., :2] - 0.5) @ _on_normals(linear)
            if name == "light":  # Only the first variant sees it from its true side.
                totals.setdefault(name, values)
            else:
                totals[name] = totals.get(name, 0) + values / variants
    return totals


def _on_normals(linear: np.ndarray) -> np.ndarray:
    """The variant's flip and turn for vectors whose y points up. On their right, it undoes it."""
    up = np.diag([1, -1])
    return up @ linear[:2, :2] @ up / geometry.scale_of(linear)
