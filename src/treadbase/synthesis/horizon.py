"""A quick renderer for height fields, with no sampling noise.

Each pixel's horizon is found once (Max 1988, "Horizon mapping"). It says which parts of the sky
light that pixel, under any light and material. Bounced light is a local estimate.
"""

import numpy as np
import torch

from treadbase.conventions import PX_PER_MM
from treadbase.images import blur
from treadbase.synthesis.lights import Light, radiance
from treadbase.synthesis.materials import Material
from treadbase.synthesis.relief import Relief

AZIMUTHS = np.arange(12) * np.pi / 6
BAND = np.pi / 12
ELEVATIONS = (np.arange(6) + 0.5) * BAND
STEPS_PX = (1, 2, 3, 4, 6, 8, 11, 15, 21, 30)


class HorizonRenderer:
    def __init__(self, relief: Relief) -> None:
        self.mask = relief.mask
        azimuth, elevation = np.meshgrid(AZIMUTHS, ELEVATIONS, indexing="ij")
        flat = np.cos(elevation)
        sky = np.dstack([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)])
        self.sky = sky.reshape(-1, 3).astype(np.float32)
        self.solid_angles = (flat / (flat * sky[..., 2]).sum()).ravel().astype(np.float32)

        horizons = torch.from_numpy(_horizons(relief))
        above = torch.from_numpy(ELEVATIONS).float()[None, :, None] - horizons[:, None]
        visible = above.div_(BAND).add_(0.5).clamp_(0, 1).flatten(0, 1)
        normals = torch.from_numpy(relief.normals()[self.mask].T.copy()).float()
        # (direction, pixel): how much of each patch of sky arrives.
        self.arriving = (torch.from_numpy(self.sky) @ normals).clamp_(min=0).mul_(visible)
        halfway = torch.nn.functional.normalize(torch.from_numpy(self.sky) + torch.eye(3)[2])
        self.alignment = (halfway @ normals).square_()
        self.facing = normals[2].numpy()

    def render(self, material: Material, light: Light) -> np.ndarray:
        """Linear RGB."""
        sky = radiance(light, self.sky) * self.solid_angles
        sky = torch.from_numpy(sky / (sky @ self.sky[:, 2]))
        direct = self._image(sky @ self.arriving)
        enclosed = 1 - self._image(torch.from_numpy(self.solid_angles) @ self.arriving)

        nearby = blur(material.albedo, 3)
        trapped = np.clip(blur(enclosed, 3), 0, 1)[..., None] * nearby
        bounced = (
            enclosed[..., None] * nearby * blur(direct, 3)[..., None] * 0.7 / (1 - trapped / 1.5)
        )
        shading = direct[..., None] + bounced
        spread = material.translucency * np.sqrt(nearby)
        shading += (blur(shading, 2 + 4 * material.translucency) - shading) * spread

        width = material.roughness**4
        lobe = (self.alignment * (width - 1)).add_(1).square_().reciprocal_()  # GGX
        sheen = (sky @ lobe.mul_(self.arriving)).numpy() * width / 4 / np.maximum(self.facing, 0.3)
        fresnel = 0.04 + 0.25 * (1 - self.facing) ** 3
        sheen = self._image(torch.from_numpy(sheen * fresnel * material.specular), 0)
        return material.albedo * shading + sheen[..., None]

    def _image(self, values: torch.Tensor, background: float = 1) -> np.ndarray:
        image = np.full(self.mask.shape, background, np.float32)
        image[self.mask] = values.numpy()
        return image


def _horizons(relief: Relief) -> np.ndarray:
    """(azimuth, pixel): the elevation, in radians, below which the sole hides the sky."""
    height = np.where(relief.mask, relief.height_mm * PX_PER_MM, -1e3).astype(np.float32)
    reach, (rows, columns) = STEPS_PX[-1], height.shape
    padded = np.pad(height, reach, constant_values=-1e3)
    horizons = []
    for azimuth in AZIMUTHS:
        steepest = np.zeros_like(height)
        for step in STEPS_PX:
            x, y = round(step * np.cos(azimuth)), -round(step * np.sin(azimuth))
            there = padded[reach + y : reach + y + rows, reach + x : reach + x + columns]
            np.maximum(steepest, (there - height) * float(1 / np.hypot(x, y)), out=steepest)
        horizons.append(np.arctan(steepest[relief.mask]))
    return np.stack(horizons)
