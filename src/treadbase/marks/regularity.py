"""Tell a moulded pattern from the blots and tangles of nature.

Lines and rows put a window's spectrum into a few directions, whereas moss, sand or a smudge spread
each wavelength over all of them. Sparse lugs in grain look like neither, so a pattern speaks for
a mark, but the lack of one is no proof against it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage

from treadbase.formats.images import blur

PX_PER_CM = 20
WINDOW_PX, STRIDE_PX, FILLED = 96, 32, 0.55  # A window counts if this much of it is usable.
DETAIL_PX, CONTRAST_PX, QUIET = (0.7, 5), 10, 0.004
CYCLES = 5, 36  # across a window, which are pitches of 10 to 1.3 mm
PATTERNED = 2.5  # Noise scores 2, a few sparse lugs 2.6, and clear bars over 5.


def is_patterned(picture: np.ndarray, usable: np.ndarray) -> bool:
    """Whether a quarter or more of a grey picture, at `PX_PER_CM`, shows lines or rows."""
    detail = blur(picture, DETAIL_PX[0]) - blur(picture, DETAIL_PX[1])
    evened = np.tanh(detail / (np.sqrt(blur(detail**2, CONTRAST_PX)) + QUIET)) * usable
    windows = _windows(evened)[_windows(usable).mean((2, 3)) > FILLED]
    return bool(len(windows) and np.percentile(_peakiness(windows), 75) > PATTERNED)


def _windows(picture: np.ndarray) -> np.ndarray:
    """(row of windows, column of windows, row, column)"""
    padded = np.pad(picture, WINDOW_PX // 2)
    return sliding_window_view(padded, (WINDOW_PX, WINDOW_PX))[::STRIDE_PX, ::STRIDE_PX]


def _peakiness(windows: np.ndarray) -> list[float]:
    """For each, how many times its typical wave is as strong as the others of that length."""
    taper = np.outer(np.hanning(WINDOW_PX), np.hanning(WINDOW_PX))
    waves = np.meshgrid(fft.rfftfreq(WINDOW_PX), fft.fftfreq(WINDOW_PX))
    cycles = (np.hypot(*waves) * WINDOW_PX).round().astype(int)
    in_band = (cycles >= CYCLES[0]) & (cycles <= CYCLES[1])
    rings = cycles[in_band]
    powers = np.abs(fft.rfft2(windows * taper)[:, in_band]) ** 2 + 1e-12
    return [np.average(p / ndimage.mean(p, rings, rings), weights=p) for p in powers]
