"""What the scene commands write."""

from pathlib import Path

import cv2
import numpy as np

from treadbase.images import blur, quantise, shrink_to, to_linear, to_rgb, to_srgb, write_image
from treadbase.scenes.correction import corrected
from treadbase.scenes.inpainting import nearest
from treadbase.scenes.returns import Returns


def save_decomposition(
    out: Path, stem: str, photo: np.ndarray, albedo: np.ndarray, returns: Returns
) -> None:
    """`albedo` is linear. Shade is the photo over it, scaled so that nearly all of it fits."""
    shade = to_linear(photo) / albedo
    pictures = {
        "albedo": to_srgb(albedo),
        "shade": to_srgb(shade / max(np.percentile(shade[::4, ::4], 98), 1e-6)),
        "intensity": _dense_intensity(returns),
    }
    for name, picture in pictures.items():
        write_image(out / f"{stem}_{name}.png", picture)
    tiles = [
        shrink_to(to_rgb(p), 1000)
        for p in (photo, pictures["intensity"], pictures["albedo"], pictures["shade"])
    ]
    write_image(
        out / f"{stem}_overview.jpg", np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
    )


def returns_on_photo(photo: np.ndarray, returns: Returns) -> np.ndarray:
    """Coloured by range if known, so that a wrong calibration shows at objects' edges."""
    values = returns.intensity if returns.points is None else -np.log(returns.points[:, 2])
    low, high = np.percentile(values, [1, 99])
    colours = (
        cv2.applyColorMap(quantise((values[None] - low) / (high - low + 1e-9)), cv2.COLORMAP_TURBO)[
            0, :, ::-1
        ]
        / 255
    )
    picture, radius = photo.copy(), max(1, max(photo.shape) // 900)
    for x, y, colour in zip(
        returns.columns.tolist(), returns.rows.tolist(), colours.tolist(), strict=True
    ):
        cv2.circle(picture, (x, y), radius, colour, -1)
    return picture


def _dense_intensity(returns: Returns) -> np.ndarray:
    """Corrected intensity, with the scene's typical value at 0.4; black far from any return."""
    dense, distance = nearest(*returns.raster(values=corrected(returns).value * 0.4))
    return blur(dense, 1) * (distance < returns.shape[0] / 35)
