"""Remove a floor's repeating pattern, and leave a tread's.

Either kind of pattern is a few sharp peaks in the picture's spectrum. What tells them apart is
where each wave is present: a floor's runs on, at much the same strength, all around the mark.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft, ndimage

from treadbase.formats.images import blur

# Longer waves, in cycles across the picture, are uneven light; the search evens that out itself.
FEWEST_CYCLES = 5
PEAK_OVER_NEIGHBOURS = 6.0  # in amplitude
MOST_WAVES = 60
# The width of the band around a wave, in cycles across the picture. A wider band follows a floor
# seen at a slant, but takes more of the tread with it.
BAND_CYCLES, BAND_REACH = 2.0, 8
# A floor's wave has, on nine tenths of the surround, at least this share of its usual strength.
EVENNESS = 0.6
# Removing less than this share of the mark's detail is not worth a step in the recipe.
WORTH_REMOVING = 0.08
PLACES = 16  # a wave's strength is measured on a grid of this many places each way


@dataclass(frozen=True)
class FloorPattern:
    """The part of a picture that repeats across the floor."""

    picture: np.ndarray  # what to subtract
    share: float  # of the variance of the detail inside the outline

    @property
    def worth_removing(self) -> bool:
        return self.share > WORTH_REMOVING


def floor_pattern(picture: np.ndarray, inside: np.ndarray) -> FloorPattern:
    """The waves of a grey picture that are as present around the mask `inside` as within it."""
    detail = picture - blur(picture, min(picture.shape) / FEWEST_CYCLES / 2)
    # Padding keeps one edge's pattern from wrapping round onto the other's.
    padded = tuple(fft.next_fast_len(round(1.25 * side)) for side in picture.shape)
    spectrum = fft.fft2(detail, padded)
    within = cv2.resize(inside.astype(np.float32), (PLACES, PLACES), interpolation=cv2.INTER_AREA)
    within, surround = within > 0.5, _surround(within > 0.5)

    # The strongest waves decide. A floor's weaker ones are too faint to be judged for evenness.
    peaks = _peaks(np.abs(spectrum))

    def evenness(peak: np.ndarray) -> float:
        return _evenness(_strength(spectrum, peak, picture.shape), within, surround)

    if not any(evenness(peak) > EVENNESS for peak in peaks[:4]):
        return FloorPattern(np.zeros_like(picture), 0.0)
    waves = [peak for peak in peaks if evenness(peak) > EVENNESS / 2]

    pattern = _waves_alone(spectrum, waves, picture.shape)
    return FloorPattern(pattern, float(pattern[inside].var() / (detail[inside].var() + 1e-12)))


def _surround(within: np.ndarray) -> np.ndarray:
    """The places outside the outline; or, in a picture that is cut close, all along its edge."""
    if within.mean() < 0.7:
        return ~within
    return np.pad(np.zeros((PLACES - 4, PLACES - 4), bool), 2, constant_values=True)


def _peaks(amplitude: np.ndarray) -> list[np.ndarray]:
    """(row, column) frequencies of the sharp peaks in half the spectrum, strongest first."""
    centred = fft.fftshift(amplitude).astype(np.float32)
    usual = np.exp(blur(np.log(centred + 1e-6), 8))
    highest = centred == ndimage.maximum_filter(centred, 9)
    places = np.argwhere(highest & (centred > PEAK_OVER_NEIGHBOURS * usual))
    places = places[np.argsort(-centred[tuple(places.T)])] - np.array(centred.shape) // 2
    wanted = [p for p in places if tuple(p) > (0, 0) and np.hypot(*p) > 1.25 * FEWEST_CYCLES]
    return wanted[:MOST_WAVES]


def _strength(spectrum: np.ndarray, peak: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """One wave's amplitude at each place, from the band of the spectrum around it."""
    offsets = fft.fftfreq(2 * PLACES, 1 / (2 * PLACES)).astype(int)
    rows, columns = ((peak[axis] + offsets) % spectrum.shape[axis] for axis in (0, 1))
    band = np.exp(-(offsets[:, None] ** 2 + offsets**2) / (2 * (2 * BAND_CYCLES) ** 2))
    amplitude = np.abs(fft.ifft2(spectrum[np.ix_(rows, columns)] * band))
    height, width = np.round(2 * PLACES * np.array(shape) / spectrum.shape).astype(int)
    return cv2.resize(amplitude[:height, :width], (PLACES, PLACES), interpolation=cv2.INTER_AREA)


def _evenness(strength: np.ndarray, within: np.ndarray, surround: np.ndarray) -> float:
    usual = max(np.median(strength[places]) for places in (within, surround) if places.any())
    return float(np.percentile(strength[surround], 10) / (usual + 1e-12))


def _waves_alone(
    spectrum: np.ndarray, waves: list[np.ndarray], shape: tuple[int, ...]
) -> np.ndarray:
    """The part of the picture that lies in the bands around these waves."""
    rows, columns = (fft.fftfreq(side, 1 / side).astype(np.float32) for side in spectrum.shape)

    def bell(frequencies: np.ndarray) -> np.ndarray:
        return np.exp(-(frequencies**2) / (2 * BAND_CYCLES**2))

    def filtered(spectrum: np.ndarray, bands: np.ndarray) -> np.ndarray:
        return fft.ifft2(spectrum * bands).real[: shape[0], : shape[1]]

    bands = np.zeros(spectrum.shape, np.float32)
    reach = np.arange(-BAND_REACH, BAND_REACH + 1)
    for row, column in [*waves, *(-wave for wave in waves)]:
        around = np.ix_((row + reach) % len(rows), (column + reach) % len(columns))
        bands[around] = np.maximum(bands[around], np.outer(bell(reach), bell(reach)))
    # Near an edge part of each band's window hangs over nothing, which weakens the wave there.
    coverage = filtered(
        fft.fft2(np.ones(shape, np.float32), spectrum.shape), np.outer(bell(rows), bell(columns))
    )
    return (filtered(spectrum, bands) / coverage).astype(np.float32)
