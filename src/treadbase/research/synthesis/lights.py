"""The 17 lights of ShoeRinsics (section 11.2), and a studio's looser version of each."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from treadbase.research.synthesis.randomness import log_uniform
from treadbase.soles.lighting import lamp_azimuths

# In a light tent the lamps add little to the surround, and only the hollows' shade shows relief.
SHARE_IN_TENT, TENT_STRENGTH = 0.3, (0.02, 0.2)


@dataclass(frozen=True)
class Lamp:
    """A soft spot of light in the sky above the sole."""

    azimuth_degrees: float  # anticlockwise from the picture's right
    elevation_degrees: float
    spread_degrees: float
    power: float  # irradiance, where the even surround gives 1

    @property
    def direction(self) -> np.ndarray:
        """The unit vector towards it, with x to the right, y up and z towards the camera."""
        azimuth, elevation = np.radians([self.azimuth_degrees, self.elevation_degrees])
        flat = np.cos(elevation)
        return np.array([flat * np.cos(azimuth), flat * np.sin(azimuth), np.sin(elevation)])


Light = tuple[Lamp, ...]  # besides the even surround, which is always there


def paper_light(number: int) -> Light:
    """The bulbs of a numbered light."""
    return tuple(
        Lamp(azimuth, elevation_degrees=45, spread_degrees=10, power=0.8)
        for azimuth in lamp_azimuths(number)
    )


def studio_light(rng: Generator, number: int) -> Light:
    """Soft boxes near the numbered light's bulbs, and often a fill from beside the camera."""
    strength = log_uniform(rng, *TENT_STRENGTH) if rng.random() < SHARE_IN_TENT else 1
    boxes = [
        Lamp(
            azimuth_degrees=bulb.azimuth_degrees + rng.uniform(-22, 22),
            elevation_degrees=rng.uniform(20, 70),
            spread_degrees=rng.uniform(12, 32),
            power=strength * log_uniform(rng, 1, 25),
        )
        for bulb in paper_light(number)
    ]
    if rng.random() < 0.7:
        # It lights the grooves' floors as well as the tops, and leaves only the walls dark.
        fill = Lamp(
            azimuth_degrees=rng.uniform(0, 360),
            elevation_degrees=rng.uniform(70, 90),
            spread_degrees=rng.uniform(16, 40),
            power=strength * log_uniform(rng, 0.5, 16),
        )
        boxes.append(fill)
    return tuple(boxes)


def radiance(
    light: Light, directions: np.ndarray, blurred_by: np.ndarray | float = 0.0
) -> np.ndarray:
    """Radiance from (..., 3) directions, scaled so that level white ground has brightness 1.

    A rough surface mirrors the sky `blurred_by` some angle, in radians.
    """
    total = np.ones(directions.shape[:-1], np.float32)
    on_ground = 1.0
    for lamp in light:
        # A von Mises-Fisher lobe, whose integral does not depend on its spread.
        sharpness = 1 / (math.radians(lamp.spread_degrees) ** 2 + blurred_by**2)
        cosines = directions @ lamp.direction.astype(np.float32)
        total += lamp.power * sharpness / 2 * np.exp(sharpness * (cosines - 1))
        on_ground += lamp.power * float(lamp.direction[2])
    return total / on_ground
