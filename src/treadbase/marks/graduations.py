"""Find the rows of evenly spaced ticks or blocks in a photo, and measure their spacing.

A ruler is straight, so it lies along one of the picture's few strong directions; and along that
direction its spectrum is a comb of sharp peaks (after Bhalerao and Reynolds, 2014).
"""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy  # Its slower parts load only if they are used.
from scipy import fft, ndimage

from treadbase import geometry
from treadbase.formats.images import blur, shrink_to
from treadbase.marks.ruler_net import PIECE_PX_PER_CM, PIECE_SHAPE, evened

CM_PER_INCH = 2.54
DIRECTIONS, DIRECTION_PX, DIRECTION_STEP_DEGREES = 6, 512, 0.5
SPOT_PX = 1300  # the long side on which rows are searched
ROWS_TO_A_BAND = 3
WINDOW_SHARE = 0.3  # of the picture's long side, over which a row's spectrum is taken
SPOTS_EACH_DIRECTION = 6
PEAK_LOG_POWER = 1.5  # how far above its neighbours a frequency must stand to count
FEWEST_CYCLES = 2.5  # in a window
PERIODS = 3
# Cycles in a centimetre at which a metric ruler has peaks, and at which an inch ruler does.
COMBS = np.array(
    [[0.5, 1, 1.5, 2, 2.5, 4, 6, 8, 10], np.array([1, 2, 3, 4, 5, 8, 12, 16, 32]) / CM_PER_INCH]
)
MEASURED_SHAPE = (64, 256)  # 2 by 8 cm of a ruler
MEASURED_STRETCHES = np.linspace(0.95, 1.05, 201)


@dataclass(frozen=True)
class Spot:
    """A place in a picture, and the direction in which something repeats there."""

    point: np.ndarray
    degrees: float

    @property
    def direction(self) -> np.ndarray:
        return geometry.rotation(self.degrees)[:2, 0]

    def moved(self, along_px: float, across_px: float = 0) -> "Spot":
        offset = geometry.rotation(self.degrees)[:2, :2] @ [along_px, across_px]
        return Spot(self.point + offset, self.degrees)


class Surface:
    """A grey picture from which small pieces can be cut quickly, at any angle and size."""

    def __init__(self, picture: np.ndarray) -> None:
        self.shape, self.levels = picture.shape, [picture]
        while min(self.levels[-1].shape) >= 32:
            self.levels.append(shrink_to(self.levels[-1], max(self.levels[-1].shape) // 2))

    def holds(self, spot: Spot) -> bool:
        return bool(((spot.point >= -1) & (spot.point <= self.shape[::-1])).all())

    def cut(self, spot: Spot, zoom: float, shape: tuple[int, int]) -> np.ndarray:
        """The picture around a spot, magnified, with the spot's direction along the columns."""
        level = self.levels[int(np.clip(np.log2(1.4 / zoom), 0, len(self.levels) - 1))]
        about_spot = geometry.rotation(-spot.degrees) @ geometry.translation(*-spot.point)
        matrix = geometry.centred(geometry.scaling(zoom), (1, 1), shape) @ about_spot
        matrix = matrix @ geometry.resizing(level.shape, self.shape)
        return cv2.warpAffine(level, matrix[:2], shape[::-1], borderValue=float(level[0, 0]))

    def piece(self, spot: Spot, px_per_cm: float) -> np.ndarray:
        """What the ruler network is shown, to judge this guess at the scale."""
        return evened(self.cut(spot, PIECE_PX_PER_CM / px_per_cm, PIECE_SHAPE))

    def measured(self, spot: Spot, px_per_cm: float) -> float:
        """The exact px/cm of a ruler at a spot, from a guess that is within 5%."""
        return px_per_cm * float(MEASURED_STRETCHES[self._fit(spot, px_per_cm).max(0).argmax()])

    def is_in_inches(self, spot: Spot, px_per_cm: float) -> bool:
        """Whether what repeats at a spot would be inches and their parts, at this scale."""
        metric, inches = self._fit(spot, px_per_cm).max(1)
        return bool(inches > metric)

    def _fit(self, spot: Spot, px_per_cm: float) -> np.ndarray:
        """How well each comb fits the spectrum at each stretch."""
        strip = self.cut(spot, PIECE_PX_PER_CM / px_per_cm, MEASURED_SHAPE)
        padded = 16 * MEASURED_SHAPE[1]
        bands = strip.reshape(-1, 4, strip.shape[1]).mean(1)
        amplitude = np.sqrt(_power(bands, padded).sum(0))
        # Low frequencies are the strongest, but the high ones are the most precise.
        places = COMBS[..., None] * padded / PIECE_PX_PER_CM / MEASURED_STRETCHES
        teeth = np.interp(places, np.arange(len(amplitude)), amplitude)  # (comb, tooth, stretch)
        return np.sum(COMBS[..., None] * teeth**2, axis=1)


def repeating_spots(picture: np.ndarray) -> list[tuple[Spot, list[float]]]:
    """The places that repeat most regularly, each with its strongest periods in pixels."""
    small = shrink_to(picture, SPOT_PX)
    to_picture = geometry.resizing(small.shape, picture.shape)
    enlargement = geometry.scale_of(to_picture)
    return [
        (
            Spot(geometry.transform(to_picture, point[None])[0], degrees),
            [period * enlargement for period in found],
        )
        for degrees in _directions(small)
        for point, found in _spots_along(small, degrees)
    ]


def periods(rows: np.ndarray) -> list[float]:
    """The periods, in pixels, of the sharpest peaks in the spectrum along these rows."""
    padded = 4 * rows.shape[1]
    power = _power(rows, padded).mean(0, keepdims=True)
    prominence = _prominence(power, reach=48)[0]
    prominence[: round(4 * FEWEST_CYCLES)] = 0
    peaks, about = scipy.signal.find_peaks(prominence, height=PEAK_LOG_POWER / 2, distance=8)
    return (padded / peaks[np.argsort(-about["peak_heights"])[:PERIODS]]).tolist()


def _directions(picture: np.ndarray) -> list[float]:
    """The angles of the longest straight edges, each of which is a ray in the spectrum."""
    small = blur(shrink_to(picture, DIRECTION_PX), 0.7)
    slopes = np.array([cv2.Sobel(small, -1, *order) for order in ((1, 0), (0, 1))])
    # A faint edge counts nearly as much as a strong one, so that length decides.
    slopes /= blur(np.hypot(*slopes), 4) + 0.02
    side = 2 * DIRECTION_PX
    power = fft.fftshift(np.square(np.abs(fft.fft2(slopes, (side, side)))).sum(0))
    angles = round(360 / DIRECTION_STEP_DEGREES)
    polar = cv2.warpPolar(power, (side // 4, angles), (side / 2, side / 2), side / 4, 1)
    rays = polar[: angles // 2, 12:].mean(1)
    rays /= ndimage.median_filter(rays, 31, mode="wrap") + 1e-9
    peaks = np.flatnonzero(rays == ndimage.maximum_filter1d(rays, 7, mode="wrap"))
    strongest = peaks[np.argsort(-rays[peaks])[:DIRECTIONS]]
    return ((strongest * DIRECTION_STEP_DEGREES + 90) % 180).tolist()


def _spots_along(picture: np.ndarray, degrees: float) -> list[tuple[np.ndarray, list[float]]]:
    turn = geometry.rotation(-degrees)
    height, width = np.ceil(np.abs(turn[:2, :2]) @ picture.shape).astype(int).tolist()
    height = -(-height // ROWS_TO_A_BAND) * ROWS_TO_A_BAND
    matrix = geometry.centred(turn, picture.shape, (height, width))
    turned = geometry.warp(picture, matrix, (height, width), float(picture.mean()))
    bands = turned.reshape(-1, ROWS_TO_A_BAND, width).mean(1)

    length = min(width, max(16, round(WINDOW_SHARE * max(picture.shape))))
    starts = np.linspace(0, width - length, 2 * width // length + 1).astype(int)
    windows = np.stack([bands[:, start : start + length] for start in starts])
    # (window, band, frequency). Ticks are tall, so neighbouring bands share their peaks.
    power = ndimage.uniform_filter1d(_power(windows, length), 3, axis=1)
    combed = np.maximum(_prominence(power, reach=12) - PEAK_LOG_POWER, 0)
    regularity = combed[..., round(FEWEST_CYCLES) :].sum(2)

    spots, reach = [], max(2, round(0.02 * max(picture.shape) / ROWS_TO_A_BAND))
    for _ in range(SPOTS_EACH_DIRECTION):
        window, band = np.unravel_index(regularity.argmax(), regularity.shape)
        if regularity[window, band] <= 0:
            break
        regularity[max(window - 2, 0) : window + 3, max(band - reach, 0) : band + reach + 1] = 0
        middle = np.array([[starts[window] + length / 2, (band + 0.5) * ROWS_TO_A_BAND]])
        rows = windows[window, max(band - 2, 0) : band + 3]
        spots.append((geometry.transform(np.linalg.inv(matrix), middle)[0], periods(rows)))
    return spots


def _power(rows: np.ndarray, padded: int) -> np.ndarray:
    """The power spectrum along the last axis."""
    taper = scipy.signal.windows.tukey(rows.shape[-1], 0.5).astype(np.float32)
    return np.square(np.abs(fft.rfft((rows - rows.mean(-1, keepdims=True)) * taper, padded)))


def _prominence(power: np.ndarray, reach: int) -> np.ndarray:
    """Log power, less that of the frequencies within `reach` along the last axis."""
    floor = 1e-3 * power.mean(-1, keepdims=True) + 1e-3
    logged = np.log(power + floor)
    return logged - ndimage.uniform_filter1d(logged, 2 * reach + 1, axis=-1)
