"""What a camera and a shop's retouching do to a render."""

import cv2
import numpy as np
from numpy.random import Generator

from treadbase.formats.images import blur, quantise
from treadbase.research.synthesis.fields import noise
from treadbase.research.synthesis.randomness import log_uniform


def photograph(rng: Generator, render: np.ndarray) -> np.ndarray:
    """An (H, W, 3) sRGB render as a shop would show it, at the same size."""
    return _published(rng, _graded(rng, render))


def _graded(rng: Generator, render: np.ndarray) -> np.ndarray:
    """Uneven light, a white balance, a tone curve and local contrast."""
    uneven = 1 + noise(rng, 120, render.shape) * rng.uniform(0, 0.09)
    balance = rng.normal(1, 0.025, 3).astype(np.float32) * rng.uniform(0.78, 1.1)
    photo = render * uneven[..., None] * balance
    # A black sole must not vanish below the black point.
    black = min(rng.uniform(-0.03, 0.12), float(np.percentile(render[::8, ::8], 20)) * 0.6)
    gamma = log_uniform(rng, 0.8, 1.3)
    photo = np.maximum((photo - black) / (1 - black), 0) ** gamma
    local_contrast = photo - blur(photo, rng.uniform(6, 14))
    photo += local_contrast * rng.uniform(-0.15, 0.5)
    return photo


def _published(rng: Generator, photo: np.ndarray) -> np.ndarray:
    """Limited resolution, sharpening or softening, noise and JPEG."""
    height, width = photo.shape[:2]
    scale = min(1.0, rng.uniform(0.55, 1.7))
    photo = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    edges = photo - blur(photo, rng.uniform(0.6, 1.5))
    photo += edges * rng.uniform(-0.4, 1.4)
    grain = rng.standard_normal((*photo.shape[:2], 1), np.float32)
    photo += grain * log_uniform(rng, 5e-4, 0.012)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(65, 100))]
    _, jpeg = cv2.imencode(".jpg", quantise(photo), quality)
    photo = cv2.imdecode(jpeg, cv2.IMREAD_COLOR).astype(np.float32) / 255
    return cv2.resize(photo, (width, height))
