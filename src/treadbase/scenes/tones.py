"""A photo as log brightness and log colour, in which light adds rather than multiplies."""

from dataclasses import dataclass

import cv2
import numpy as np

from treadbase.formats.images import blur, to_linear

HAZE_PERCENTILE = 0.2  # the darkest pixels are taken to be black, but for haze
MOST_HAZE = 0.05  # in case nothing in view is black
# Added before the log, so that the sensor's noise in the darkest pixels is not taken for detail.
BRIGHTNESS_FLOOR, COLOUR_FLOOR = 0.002, 0.004
BURNT_OUT = 0.97  # linear
TYPICAL_ALBEDO = 0.15  # intensity has no absolute scale, so the typical surface is given this
DARKEST_ALBEDO = 0.002  # shade is the photo divided by albedo

# Grain is what a bilateral filter of this size takes away; it spares edges of this contrast.
GRAIN_PX = 2.5
EDGE_CONTRAST = 0.35
STRONGEST_GRAIN = 0.2  # anything stronger, on a road, is more likely dappled sunlight
SHADOW_EDGE = 0.2  # where shade varies by this much, half of the grain is left out


@dataclass(frozen=True)
class Tones:
    """Pictures of one size."""

    light: np.ndarray  # (H, W) log brightness
    hue: np.ndarray  # (H, W, 2): red against blue, and green against both
    burnt: np.ndarray  # (H, W): a channel is at its limit


def haze_of(photo: np.ndarray) -> np.ndarray:
    """The linear RGB that flare and the black level add to every pixel."""
    darkest = np.percentile(photo[::4, ::4], HAZE_PERCENTILE, axis=(0, 1))
    return np.minimum(to_linear(darkest), MOST_HAZE).astype(np.float32)


def tones_of(photo: np.ndarray, haze: np.ndarray) -> Tones:
    """Of an sRGB photo."""
    linear = to_linear(photo)
    red, green, blue = np.log(np.maximum(linear - haze, 0) + COLOUR_FLOOR).transpose(2, 0, 1)
    hue = np.dstack([red - blue, green - (red + blue) / 2])
    return Tones(log_brightness(linear, haze), hue, linear.max(2) > BURNT_OUT)


def log_brightness(linear: np.ndarray, haze: np.ndarray) -> np.ndarray:
    """Of linear RGB, less its haze."""
    return np.log(np.maximum(linear - haze, 0).mean(2) + BRIGHTNESS_FLOOR)


def grain_of(light: np.ndarray, shade: np.ndarray) -> np.ndarray:
    """The faint, fine detail in log brightness, but not where it would outline shadows."""
    grain = faint(light - cv2.bilateralFilter(light, 0, EDGE_CONTRAST, GRAIN_PX))
    shade_variance = blur(shade**2, GRAIN_PX) - blur(shade, GRAIN_PX) ** 2
    return grain / (1 + np.maximum(shade_variance, 0) / SHADOW_EDGE**2)


def faint(detail: np.ndarray, strongest: float = STRONGEST_GRAIN) -> np.ndarray:
    """Small values as they are, and large ones limited smoothly."""
    return strongest * np.tanh(detail / strongest)


def ramp(values: np.ndarray | float, ends: tuple[float, float]) -> np.ndarray:
    """0 up to the first end, 1 from the second on, and straight between."""
    return np.clip((np.asarray(values) - ends[0]) / (ends[1] - ends[0]), 0, 1)


def albedo_of(grey: np.ndarray, hue: np.ndarray) -> np.ndarray:
    """(H, W, 3) linear RGB, from its log brightness, where 0 is typical, and its hue."""
    warm, green = hue[..., 0], hue[..., 1]
    colour = np.exp(np.dstack([warm / 2 - green / 3, 2 * green / 3, -warm / 2 - green / 3]))
    albedo = colour * (TYPICAL_ALBEDO * np.exp(grey) / colour.mean(2))[..., None]
    # Dividing, where clipping would not, keeps a bright sky's hue.
    albedo /= np.maximum(albedo.max(2, keepdims=True), 1)
    return np.maximum(albedo, DARKEST_ALBEDO)
