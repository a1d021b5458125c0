"""Everything predicted about one sole."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treadbase import geometry
from treadbase.images import side_by_side, write_image


@dataclass(frozen=True)
class Prediction:
    """Maps in one frame: the standard one, or the photo's after `registered`."""

    photo: np.ndarray
    mask: np.ndarray
    depth: np.ndarray
    contact: np.ndarray  # the chance, 0..1, that a pixel prints
    albedo: np.ndarray
    normal: np.ndarray
    light: int
    from_photo: np.ndarray  # 3 x 3, from the original photo's pixels to this frame

    @property
    def print(self) -> np.ndarray:
        """0 where the sole touches the ground, 1 elsewhere."""
        return 1 - ((self.contact > 0.5) & self.mask).astype(np.float32)

    def registered(self, photo: np.ndarray) -> "Prediction":
        """The same maps, pixel for pixel on the original photo."""
        back = np.linalg.inv(self.from_photo)
        mask = geometry.warp(self.mask, back, photo.shape) > 0.5

        def moved(image: np.ndarray, background: float = 1) -> np.ndarray:
            image = geometry.warp(image, back, photo.shape, background)
            image[~mask] = background
            return image

        # Normals turn with the picture. Their y points up, hence the signs.
        turn = back[:2, :2] / geometry.scale_of(back) * [[1, -1], [-1, 1]]
        normal = self.normal.copy()
        normal[..., :2] = 0.5 + (normal[..., :2] - 0.5) @ turn.T
        maps = moved(self.depth), moved(self.contact, 0), moved(self.albedo), moved(normal)
        return Prediction(photo, mask, *maps, self.light, np.eye(3))

    def overview(self) -> np.ndarray:
        return side_by_side([self.photo, self.albedo, self.normal, self.depth, self.print])

    def save(self, folder: Path, stem: str) -> None:
        write_image(folder / f"{stem}_depth.png", self.depth, bits=16)
        for name in ("print", "mask", "albedo", "normal"):
            write_image(folder / f"{stem}_{name}.png", getattr(self, name))
