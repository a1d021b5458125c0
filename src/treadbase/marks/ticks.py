"""Tell a ruler's unit from the lengths of its ticks, as a person does who cannot read it.

An inch is halved again and again, so every second tick is longer, then every fourth, and so on up
to the one with the numeral. In a decimal scale only every fifth is longer. Neither pattern depends
on how large the ruler looks, and no tread or floor has either.
"""

from dataclasses import dataclass

import cv2
import numpy as np
import scipy  # Its slower parts load only if they are used.
from scipy import ndimage

from treadbase.marks.graduations import CM_PER_INCH, Spot, Surface

TICK_PX = 6  # Rows are looked at with their ticks this far apart.
STRIP_SHAPE = (28 * TICK_PX, 161 * TICK_PX)
CLOSEST_PX = 2.4  # Closer ticks than this blur together in the photo.
FOLLOWED_TICKS = 3  # The rhythm is averaged over this many each way, so that it follows a slant.
FADED = 0.25  # A row ends where its rhythm falls to this share of what it is in the middle.
ECHO = 0.6  # A finer rhythm with this share of a row's strength is the true one.
FEWEST_TICKS, FEWEST_REPEATS, SHORTEST_ROW_CM = 32, 4, 4.5
MEASURED_TICKS = 10  # A spacing is measured over this many.
MILLIMETRE = 0.1
TENTH, EIGHTH, SIXTEENTH, THIRTY_SECOND = (CM_PER_INCH / parts for parts in (10, 8, 16, 32))
# A tick stands out if it is LONGER times its neighbours. A level of ticks counts if most of them
# do, and chance would do as well this RARELY.
LONGER, RARELY = 1.08, 1e-3
# The short ticks are at least this many spacings long, and the shortest this share of the usual.
STUBBIEST, EVEN = 0.5, 0.6
NUMERALS_REACH = 2.5  # times as far as the long ticks do
UNLIKE, VERY_UNLIKE, NUMBERED = 0.25, 0.5, 1.0  # as `_alternation` measures it
# Makers draw their short ticks about 2 to 4 mm long. Measured in spacings, that is at most the
# first of these for eighths and the second for tenths, and at least the third for 32nds.
LONGEST_EIGHTH, LONGEST_TENTH, SHORTEST_32ND = 1.3, 2.0, 2.3


@dataclass(frozen=True)
class TickRow:
    """A row of graduations whose pattern is plain."""

    origin: Spot
    places_px: np.ndarray  # of each tick, along the row from the origin
    spacings_cm: tuple[float, ...]  # how far apart the ticks may be, the likeliest first

    @property
    def is_in_inches(self) -> bool:
        return self.spacings_cm[0] != MILLIMETRE

    @property
    def length_px(self) -> float:
        return float(np.ptp(self.places_px))

    @property
    def scales(self) -> list[float]:
        """In px/cm, for each of the spacings."""
        spacing_px = float(np.median(np.diff(self.places_px[::MEASURED_TICKS]))) / MEASURED_TICKS
        return [spacing_px / cm for cm in self.spacings_cm]


def tick_rows(surface: Surface, spots: list[tuple[Spot, list[float]]]) -> list[TickRow]:
    """At each spot, the finest of its periods that shows a ruler's pattern."""
    tried = (
        (_tick_row(surface, spot, period) for period in sorted(periods) if period >= CLOSEST_PX)
        for spot, periods in spots
    )
    return [row for rows in tried if (row := next(filter(None, rows), None))]


def _tick_row(surface: Surface, spot: Spot, spacing_px: float) -> TickRow | None:
    zoom = TICK_PX / spacing_px
    strip = surface.cut(spot, zoom, STRIP_SHAPE)
    row, crests = _rhythm(strip)
    if len(crests) < FEWEST_TICKS:
        return None
    troughs = (crests[1:] + crests[:-1]) / 2
    for ink, columns in ((-strip, troughs), (strip, crests)):  # Ticks are dark, or else light.
        even = _evenly_spaced(ink, columns)
        if _has_finer_rhythm(even[row - 1 : row + 2].mean(0)):
            return None
        up, down = _reaches(even, row)
        above, below = (round(NUMERALS_REACH * np.percentile(side, 95)) for side in (up, down))
        band = even[max(0, row - above) : row + below + 1]
        spacings_cm = _spacings_cm((up + down) / TICK_PX, band)
        if spacings_cm and len(columns) * spacings_cm[0] >= SHORTEST_ROW_CM:
            return TickRow(spot, (columns - (STRIP_SHAPE[1] - 1) / 2) / zoom, spacings_cm)
    return None


def _rhythm(strip: np.ndarray) -> tuple[int, np.ndarray]:
    """The row near the middle that beats most strongly at TICK_PX, and its crests' columns."""
    columns, top = np.arange(strip.shape[1]), len(strip) // 2 - 2 * TICK_PX
    near = ndimage.uniform_filter1d(strip[top : top + 4 * TICK_PX], TICK_PX // 2, axis=0)
    near -= ndimage.uniform_filter1d(near, TICK_PX, axis=1)
    carrier = 2 * np.pi * columns / TICK_PX
    mixed = near[..., None] * np.float32(np.c_[np.cos(carrier), -np.sin(carrier)])
    beats = cv2.GaussianBlur(mixed, (0, 1), FOLLOWED_TICKS * TICK_PX).view(np.complex64)[..., 0]
    middle = np.abs(columns - columns.mean()) < FEWEST_TICKS * TICK_PX / 2
    strengths = np.median(np.abs(beats[:, middle]), axis=1)
    beat = beats[strengths.argmax()]

    runs, _ = ndimage.label(np.abs(beat) > FADED * strengths.max())
    run = runs == np.bincount(runs[middle], minlength=2)[1:].argmax() + 1
    if not run.any():
        return 0, np.zeros(0)
    cycles = (carrier[run] + np.unwrap(np.angle(beat[run]))) / (2 * np.pi)
    crests = np.interp(np.arange(np.ceil(cycles[0]), cycles[-1]), cycles, columns[run])
    return top + int(strengths.argmax()), crests


def _evenly_spaced(ink: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The strip resampled so that tick n lies at column n * TICK_PX."""
    ticks = np.arange(len(columns))
    wanted = np.interp(np.arange(ticks[-1] * TICK_PX + 1) / TICK_PX, ticks, columns)
    left = np.minimum(wanted.astype(int), ink.shape[1] - 2)
    return ink[:, left] + (ink[:, left + 1] - ink[:, left]) * (wanted - left)


def _has_finer_rhythm(row: np.ndarray) -> bool:
    """Whether these ticks only echo closer ones, as quarters of a centimetre do millimetres."""
    amplitude = np.abs(np.fft.rfft(row[:-1] - row.mean()))
    per_tick = np.fft.rfftfreq(len(row) - 1, 1 / TICK_PX)
    finer = (per_tick > 1) & (np.abs(per_tick - per_tick.round()) > 0.2)
    return bool(amplitude[finer].max() > ECHO * amplitude[np.abs(per_tick - 1).argmin()])


def _reaches(even: np.ndarray, row: int) -> tuple[np.ndarray, np.ndarray]:
    """How many pixels each tick runs on, unbroken, up from a row and down from it."""
    gaps = np.pad(even[:, TICK_PX // 2 :: TICK_PX], ((0, 0), (1, 1)), "edge")
    contrast = even[:, ::TICK_PX] - (gaps[:, 1:] + gaps[:, :-1]) / 2
    contrast = ndimage.uniform_filter1d(contrast, 3, axis=0)
    inked = np.clip(contrast / max(0.6 * np.median(contrast[row]), 1e-6), 0, 1)
    up, down = (np.minimum.accumulate(side).sum(0) for side in (inked[row::-1], inked[row:]))
    return up, down


def _spacings_cm(lengths: np.ndarray, band: np.ndarray) -> tuple[float, ...]:
    """How far apart ticks may be, from their lengths in spacings and the band with the numerals."""
    least, short, usual = np.percentile(lengths, [15, 30, 45])
    if least < max(STUBBIEST, EVEN * usual):
        return ()
    if _first_longer(lengths, 5) is not None:
        # Tenths of an inch have the pattern of millimetres, but their ticks look stubby.
        return (MILLIMETRE, TENTH) if short < LONGEST_TENTH else (MILLIMETRE,)
    firsts = (_first_longer(lengths, every) for every in (4, 8))
    if (first := next((first for first in firsts if first is not None), None)) is None:
        return ()

    # The inch is the longest stretch whose halves differ, in their ticks or by a numeral.
    def halved(ticks: int, unlike: float) -> bool:
        half = ticks // 2
        return _take_turns(lengths, first % 4, half) or _alternation(band, first, half) > unlike

    could_be_32nds = short > SHORTEST_32ND
    if halved(32, VERY_UNLIKE if could_be_32nds else np.inf):
        return (THIRTY_SECOND,)
    if halved(16, UNLIKE):
        return (SIXTEENTH, THIRTY_SECOND) if could_be_32nds else (SIXTEENTH,)
    if short > LONGEST_EIGHTH and _alternation(band, first, 4) < NUMBERED:
        return SIXTEENTH, EIGHTH
    return (EIGHTH, SIXTEENTH) if halved(8, UNLIKE) else ()


def _first_longer(lengths: np.ndarray, every: int) -> int | None:
    """The first of the ticks that stand out at this interval, if there are such."""
    neighbours = np.arange(-(every // 2), every // 2 + 1) != 0
    stands_out = lengths > LONGER * ndimage.maximum_filter(lengths, footprint=neighbours)
    first = max(range(every), key=lambda first: stands_out[first::every].mean())
    longer = stands_out[first::every]
    by_chance = scipy.stats.binom.sf(longer.sum() - 1, len(longer), 1 / len(neighbours))
    return first if longer.mean() > 0.5 and by_chance < RARELY else None


def _take_turns(lengths: np.ndarray, first: int, every: int) -> bool:
    """Whether the longest ticks at this interval are, nearly always, long and short by turns."""
    longest = max((lengths[start::every] for start in range(first, every, 4)), key=np.median)
    steps = np.diff(np.log(longest + 1e-3)) * (-1) ** np.arange(len(longest) - 1)
    plain = max(np.mean(steps > np.log(LONGER)), np.mean(steps < -np.log(LONGER)))
    return len(steps) >= FEWEST_REPEATS and plain >= 0.8


def _alternation(band: np.ndarray, first: int, ticks: int) -> float:
    """How much more a stretch of this many ticks is like the next but one, than like the next."""
    width = ticks * TICK_PX
    count = (band.shape[1] - first * TICK_PX) // width
    if count < FEWEST_REPEATS:
        return 0
    # Blurred, one numeral is much like another.
    band = ndimage.gaussian_filter(band, TICK_PX / 2)
    stretches = band[:, first * TICK_PX :][:, : count * width].reshape(len(band), count, width)
    # Without each row's mean, neither uneven light nor a plain block tells two stretches apart.
    stretches = (stretches - stretches.mean(2, keepdims=True)).swapaxes(0, 1).reshape(count, -1)
    stretches -= stretches.mean(0)
    stretches /= np.linalg.norm(stretches, axis=1, keepdims=True) + 1e-9
    next_but_one = np.sum(stretches[2:] * stretches[:-2], axis=1)
    next_one = np.sum(stretches[1:] * stretches[:-1], axis=1)
    return float(np.median(next_but_one) - np.median(next_one))
