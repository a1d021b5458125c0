"""Worn lines and kerbstones, which the laser cannot tell from the road, known by their shape.

A fleck of sunlight is ragged, or else foreshortened to a level streak. A strip of sun between two
long shadows is straight, but far brighter than they are.
"""

from functools import reduce

import cv2
import numpy as np

from treadbase.formats.images import as_float, blur, quantise
from treadbase.scenes.shade.markings import level_and_rise
from treadbase.scenes.tones import Tones, ramp

# As shares of the photo's longer side. The gloss of a wheel track is straight too, but broad.
WIDEST, SHORTEST = 1 / 60, 1 / 14
TILTS_DEGREES = range(12, 169, 3)
# Above the road, in log brightness. Each pair runs from surely not to surely so.
MORE_THAN_GRAIN = (0.06, 0.12)
SUNLIGHT = (0.6, 0.9)
NEAR_SUNLIGHT_PX = 7  # a fleck's blurred rim is faint too


def faint_lines(tones: Tones, ground: np.ndarray) -> np.ndarray:
    """How much lighter than the road each pixel of a line is, in log units."""
    _, rise = level_and_rise(tones, ground, int(WIDEST * max(ground.shape)) | 1)
    length = SHORTEST * max(rise.shape)
    top = rise.any(1).argmax()  # of the ground
    stored, straight = quantise(rise[top:]), np.zeros_like(rise)
    # An opening keeps what a segment fits inside.
    openings = (
        cv2.morphologyEx(stored, cv2.MORPH_OPEN, _segment(length, tilt)) for tilt in TILTS_DEGREES
    )
    straight[top:] = as_float(reduce(np.maximum, openings))
    brightest = cv2.dilate(rise, np.ones((NEAR_SUNLIGHT_PX,) * 2))
    share = ramp(straight, MORE_THAN_GRAIN) * (1 - ramp(brightest, SUNLIGHT))
    return blur(straight * share, 0.7)


def _segment(length_px: float, tilt_degrees: float) -> np.ndarray:
    """A structuring element that is symmetric about its centre."""
    tilt = np.radians(tilt_degrees)
    x, y = (round(length_px / 2 * part) for part in (np.cos(tilt), np.sin(tilt)))
    element = np.zeros((2 * y + 1, 2 * abs(x) + 1), np.uint8)
    cv2.line(element, (abs(x), y), (abs(x) + x, 2 * y), 1)
    return element | element[::-1, ::-1]
