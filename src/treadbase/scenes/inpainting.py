"""Fill in intensity from the returns alone."""

import cv2
import numpy as np
from scipy import ndimage

from treadbase.images import quantise

FLAGS = {"telea": cv2.INPAINT_TELEA, "navier-stokes": cv2.INPAINT_NS}


def inpaint(sparse: np.ndarray, known: np.ndarray, method: str) -> np.ndarray:
    top = max(float(sparse.max()), 1e-6)
    return cv2.inpaint(quantise(sparse / top), np.uint8(~known), 3, FLAGS[method]) * np.float32(
        top / 255
    )


def nearest(sparse: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest return, and how many pixels away that is."""
    distance, places = ndimage.distance_transform_edt(~known, return_indices=True)
    return sparse[*places], distance
