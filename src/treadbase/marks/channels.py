"""Choose the mix of red, green and blue in which a mark shows best against its floor.

The floor varies in some directions of colour, and the mark adds another. The best mix has the
most detail where the picture is busy for the least where it is quiet, which is a generalised
eigenvector of the two covariances, as in Fisher's discriminant.
"""

import cv2
import numpy as np
from scipy.linalg import eigh

from treadbase.formats.images import blur

GREY = np.array([0.299, 0.587, 0.114])
PATCH_PX = 16
DETAIL_PX = (1, 10)  # the sizes between which tread lies, in a picture of one mark
NOISE = (2 / 255) ** 2  # No mix is credited with less variance than a JPEG's colour has.
QUIET_SHARE = 0.4  # of the patches, taken to show the floor alone
NOTABLE_HUE = 0.1  # of the variance of brightness
WORTH_MIXING = 2.0  # times plain grey's ratio


def better_mix(colour: np.ndarray, inside: np.ndarray) -> np.ndarray | None:
    """Weights that show the detail within a mask far better than grey does, if there are any."""
    detail = blur(colour, DETAIL_PX[0]) - blur(colour, DETAIL_PX[1])
    products = (detail[..., :, None] * detail[..., None, :]).reshape(*inside.shape, 9)
    size = [max(1, side // PATCH_PX) for side in inside.shape[::-1]]

    def by_patch(values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA)

    covariances = np.dstack([by_patch(products[..., n]) for n in range(9)]).reshape(-1, 3, 3)
    marked = by_patch(inside).ravel() > 0.5
    if marked.sum() < 4:
        return None
    mark = covariances[marked].mean(0) + NOISE * np.eye(3)
    # Busy in any direction of colour, however weak that direction is beside brightness.
    busyness = np.einsum("ij,nji->n", np.linalg.inv(mark), covariances)
    floor = covariances[busyness <= np.quantile(busyness, QUIET_SHARE)].mean(0) + NOISE * np.eye(3)

    ratios, mixes = eigh(mark, floor)
    if ratios[-1] < WORTH_MIXING * (GREY @ mark @ GREY) / (GREY @ floor @ GREY):
        return None
    best = mixes[:, -1] / np.abs(mixes[:, -1]).max()
    # Most marks cover less than half of their outline, and are easiest to read dark on light.
    mixed = (detail @ best)[inside]
    return best * (-1 if np.mean((mixed - mixed.mean()) ** 3) > 0 else 1)


def colour_contrast(colour: np.ndarray) -> np.ndarray | None:
    """The picture in its strongest direction of hue, if it has detail that grey would lose."""
    detail = (blur(colour, DETAIL_PX[0]) - blur(colour, DETAIL_PX[1])).reshape(-1, 3)
    brightness = detail @ GREY
    # How each channel follows brightness: light and shade on a coloured floor are not hue.
    following = brightness @ detail / (brightness @ brightness + 1e-9)
    variances, directions = eigh(np.cov((detail - np.outer(brightness, following)).T))
    if variances[-1] < max(NOISE, NOTABLE_HUE * brightness.var()):
        return None
    hue = directions[:, -1]
    return (colour @ (hue - GREY * (hue @ following))).astype(np.float32)


def quietest_mix(colour: np.ndarray) -> np.ndarray | None:
    """Weights under which a coloured floor is far plainer than in grey, if there are any.

    It needs no outline. Of the mixes that a darkening of the floor changes alike, it has the
    least detail, as a minimum-variance beamformer has.
    """
    detail = (blur(colour, DETAIL_PX[0]) - blur(colour, DETAIL_PX[1])).reshape(-1, 3)
    covariance, usual = np.cov(detail.T) + NOISE * np.eye(3), colour.mean((0, 1))
    mix = np.linalg.solve(covariance, usual)

    def busyness(weights: np.ndarray) -> float:
        return float(weights @ covariance @ weights / ((weights @ usual) ** 2 + 1e-12))

    return mix / np.abs(mix).max() if busyness(GREY) > WORTH_MIXING * busyness(mix) else None
