"""Read a photo's scale from its ruler, and its perspective from an L-shaped one.

Where the lengths of the ticks show the unit, they decide it. Blocks, coarse scales and blurred
ticks are left to a network, which tries every regular row at each unit that it could have. A guess
that it believes is followed both ways along its line, and kept if the belief holds for some length.
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import scipy  # Its slower parts load only if they are used.
import torch

from treadbase import geometry, shipped
from treadbase.formats.images import shrink_to
from treadbase.marks.graduations import CM_PER_INCH, Spot, Surface, repeating_spots
from treadbase.marks.recipe import Point, Rectify, Ruler
from treadbase.marks.ruler_net import PIECE_LENGTH_CM, RulerNet
from treadbase.marks.ticks import MEASURED_TICKS, TickRow, tick_rows
from treadbase.networks.runtime import fast_precision, to_batch
from treadbase.networks.weights import load_network

READ_PX = 3000  # the long side of the copy that is read
# What a period may be: a pair of blocks, a numeral's spacing, a tick's, or a harmonic of these.
SPACINGS_CM = np.r_[2, 1, 2 / 3, 1 / 2, 1 / 3, 1 / 4, 1 / 10, CM_PER_INCH / 2 ** np.arange(5)]
COARSEST_PX_PER_CM, SMALLEST_PICTURE_CM = 8.0, 6.0
SAME_GUESS = 0.03  # guesses closer than this share are tried once
FOLLOWED = 6
BESIDE_CM = np.arange(3.5, 6, 0.35)  # No ruler is this wide on both sides of a row.
STRIDE_CM, MOST_MISSES = 2.0, 3  # a label or a logo may hide this many strides of a ruler
# Log odds, for one piece and summed along a ruler.
BELIEVED, ENOUGH_EVIDENCE = 0.0, 7.0
# Rulers whose scales differ by more than this share contradict each other, unless one has
# OUTWEIGHS times the other's weight.
DISAGREEMENT, OUTWEIGHS = 0.2, 1.35
SAME_UNIT = 0.12  # A slant changes a scale by less, and a mistaken unit by more.
# An L-ruler corrects the view if its scale varies by this share, and each arm is long enough.
SLANTED, SHORTEST_ARM_CM, CORNER_GAP_CM = 0.05, 6.0, 8.0


@dataclass(frozen=True)
class Arm:
    """A straight run of ruler, measured at several places along a line."""

    origin: Spot
    places_px: np.ndarray  # along the line from the origin, in order
    px_per_cm: np.ndarray  # at each place
    evidence: float

    @classmethod
    def along(cls, row: TickRow, px_per_cm: float) -> "Arm":
        """A row of ticks, taken to be at about this scale."""
        bounds = row.places_px[::MEASURED_TICKS]
        spans = np.diff(bounds)
        scale = min(row.scales, key=lambda scale: abs(scale - px_per_cm))
        middles = bounds[:-1] + spans / 2
        return cls(row.origin, middles, spans / np.median(spans) * scale, ENOUGH_EVIDENCE)

    @property
    def scale(self) -> float:
        return float(np.median(self.px_per_cm))

    @property
    def ends(self) -> np.ndarray:
        return np.array([self.origin.moved(place).point for place in self.places_px[[0, -1]]])

    @property
    def length_cm(self) -> float:
        return float(np.ptp(self.places_px) / self.scale)

    @property
    def weight(self) -> float:
        """Its evidence by length in the picture, since a smaller unit takes more strides."""
        return self.evidence * self.scale

    def covers(self, spot: Spot) -> bool:
        """Whether a spot lies on this ruler and runs with it."""
        offset = geometry.rotation(-self.origin.degrees)[:2, :2] @ (spot.point - self.origin.point)
        parallel = abs(spot.direction @ self.origin.direction) > np.cos(np.radians(10))
        alongside = self.places_px[0] - self.scale <= offset[0] <= self.places_px[-1] + self.scale
        return bool(parallel and alongside and abs(offset[1]) < 2 * self.scale)


@dataclass(frozen=True)
class Reading:
    """What a photo's ruler says. The step's `alternatives` are what else it could mean."""

    px_per_cm: float  # of the photo, along its rulers
    step: Ruler | Rectify

    @property
    def possible_scales(self) -> list[float]:
        return [self.px_per_cm * times for times in (1, *self.step.alternatives)]

    def narrowed_to(self, scales: list[float]) -> "Reading":
        """With only these of its possible scales, in this order."""
        first, *others = scales
        alternatives = tuple(round(other / first, 4) for other in others)
        step = self.step.rescaled(first / self.px_per_cm)
        return Reading(first, step.model_copy(update={"alternatives": alternatives}))


def read_ruler(
    picture: np.ndarray, between: tuple[float, float] = (0, np.inf), weights: Path = shipped.RULER
) -> Reading | None:
    """The reading of a grey photo's ruler, `between` two px/cm; or None rather than a guess."""
    small = shrink_to(picture, READ_PX)
    to_picture = geometry.resizing(small.shape, picture.shape)
    coarsest, finest = np.array(between) / geometry.scale_of(to_picture)
    coarsest = max(coarsest, COARSEST_PX_PER_CM)
    finest = min(finest, max(small.shape) / SMALLEST_PICTURE_CM)
    if min(small.shape) < 32:
        return None
    surface, spots = Surface(small), repeating_spots(small)
    believed = _arms(surface, spots, coarsest, finest, _network(weights))
    arms = [arm for arm in believed if arm.evidence >= ENOUGH_EVIDENCE]
    rows = [row for row in tick_rows(surface, spots) if not _echoes(row, arms)]
    if shown := [scale for scale in _shown_by(rows) if coarsest <= scale <= finest]:
        arms = [arm for arm in arms if _same_unit(arm.scale, shown[0])]
        arms = arms or [Arm.along(row, shown[0]) for row in _allowing(rows, shown[0])]
    else:
        # An inch ruler has a pattern of ticks. Without it, "inches" are some other row of numerals.
        arms = [arm for arm in arms if not _is_in_inches(surface, arm)]
        arms = _agreeing([arm for arm in arms if not rows or _allowing(rows, arm.scale)])
    if not arms:
        return None
    px_per_cm = float(np.median(np.concatenate([arm.px_per_cm for arm in arms])))

    def in_picture(points: np.ndarray) -> tuple[Point, ...]:
        return tuple((x, y) for x, y in geometry.transform(to_picture, points).round(1).tolist())

    step: Ruler | Rectify
    if slanted := next(filter(None, (_rectangle(*pair) for pair in combinations(arms, 2))), None):
        corners, size_cm = slanted
        step = Rectify(points=in_picture(corners), size_cm=size_cm, automatic=True)
    else:
        middle = Spot(arms[0].ends.mean(0), arms[0].origin.degrees)
        length_cm = max(round(arms[0].length_cm), round(PIECE_LENGTH_CM - 1))
        ends = [middle.moved(side * length_cm * px_per_cm / 2).point for side in (-1, 1)]
        start, end = in_picture(np.array(ends))
        step = Ruler(points=(start, end), length_cm=length_cm, automatic=True)
    reading = Reading(px_per_cm * geometry.scale_of(to_picture), step)
    multiples = [1, *(other / shown[0] for other in shown[1:])]
    return reading.narrowed_to([reading.px_per_cm * times for times in multiples])


def _echoes(row: TickRow, arms: list[Arm]) -> bool:
    """Whether an unsure half inch is the best arm's centimetre. Blurred millimetres can look so."""
    if not arms or not row.is_in_inches or len(row.scales) == 1:
        return False
    half_inches_px = (scale * CM_PER_INCH / 2 for scale in row.scales)
    return any(abs(px / arms[0].scale - 1) < SAME_GUESS for px in half_inches_px)


def _shown_by(rows: list[TickRow]) -> list[float]:
    """The scales that most of the ticks allow, likeliest first. A dual ruler allows only one."""

    def support(scale: float) -> float:
        return sum(row.length_px for row in _allowing(rows, scale))

    if not rows:
        return []
    best = max((scale for row in rows for scale in row.scales), key=support)
    agreeing = _allowing(rows, best)
    against = sum(row.length_px for row in rows) - support(best)
    if support(best) < OUTWEIGHS * against:
        return []
    return [s for s in agreeing[0].scales if len(_allowing(agreeing, s)) == len(agreeing)]


def _allowing(rows: list[TickRow], px_per_cm: float) -> list[TickRow]:
    """The rows that could be at this scale, longest first."""
    allowing = [row for row in rows if any(_same_unit(scale, px_per_cm) for scale in row.scales)]
    return sorted(allowing, key=lambda row: -row.length_px)


def _is_in_inches(surface: Surface, arm: Arm) -> bool:
    spots = map(arm.origin.moved, arm.places_px)
    return bool(np.mean(list(map(surface.is_in_inches, spots, arm.px_per_cm))) > 0.5)


def _arms(
    surface: Surface,
    spots: list[tuple[Spot, list[float]]],
    coarsest: float,
    finest: float,
    network: RulerNet,
) -> list[Arm]:
    """The runs of ruler that the network believes in, best first."""
    guesses = [
        (spot, px_per_cm)
        for spot, periods in spots
        for px_per_cm in _distinct([period / cm for period in periods for cm in SPACINGS_CM])
        if coarsest <= px_per_cm <= finest
    ]
    beliefs = _beliefs([surface.piece(*guess) for guess in guesses], network)
    arms, floors = list[Arm](), list[float]()
    for number in np.argsort(-beliefs):
        spot, px_per_cm = guesses[number]
        if beliefs[number] < BELIEVED or len(arms) == FOLLOWED:
            break
        if any(arm.covers(spot) and _agree(arm.scale, px_per_cm) for arm in arms):
            continue
        if any(abs(px_per_cm / floor - 1) < SAME_GUESS for floor in floors):
            continue
        if _is_wide(surface, spot, px_per_cm, network):
            floors.append(px_per_cm)
        else:
            arms.append(_followed(surface, spot, px_per_cm, network))
    arms = [arm for arm in arms if all(abs(arm.scale / floor - 1) > SAME_GUESS for floor in floors)]
    return sorted(arms, key=lambda arm: -arm.weight)


def _is_wide(surface: Surface, spot: Spot, px_per_cm: float, network: RulerNet) -> bool:
    """Whether the same rows go on to both sides, as those of a floor or a tread do."""

    def goes_on(side: int) -> bool:
        beside = [spot.moved(0, side * cm * px_per_cm) for cm in BESIDE_CM]
        beliefs = _beliefs([surface.piece(there, px_per_cm) for there in beside], network)
        return bool(beliefs.max() > BELIEVED - 1)

    return goes_on(-1) and goes_on(1)


def _followed(surface: Surface, origin: Spot, guess: float, network: RulerNet) -> Arm:
    """Walk both ways along a ruler, measuring it afresh at each stride, as a slant changes it."""
    start = surface.measured(origin, guess)
    found = {0.0: (start, float(_beliefs([surface.piece(origin, start)], network)[0]))}
    for way in (-1, 1):
        place, px_per_cm, misses = 0.0, start, 0
        while misses <= MOST_MISSES:
            place += way * STRIDE_CM * px_per_cm
            if not surface.holds(spot := origin.moved(place)):
                break
            belief = float(_beliefs([surface.piece(spot, px_per_cm)], network)[0])
            misses = 0 if belief > BELIEVED else misses + 1
            if not misses:
                px_per_cm = surface.measured(spot, px_per_cm)
                found[place] = px_per_cm, belief
    scales, beliefs = np.array([found[place] for place in sorted(found)]).T
    return Arm(origin, np.array(sorted(found)), scales, float(beliefs.sum()))


def _agreeing(arms: list[Arm]) -> list[Arm]:
    """The best ruler and those that bear it out; none, if another contradicts it."""
    agreeing = [arm for arm in arms if _agree(arm.scale, arms[0].scale)]
    against = [arm.weight for arm in arms if not _agree(arm.scale, arms[0].scale)]
    decided = sum(arm.weight for arm in agreeing) > OUTWEIGHS * max(against, default=0)
    return agreeing if decided else []


def _rectangle(first: Arm, second: Arm) -> tuple[np.ndarray, tuple[int, int]] | None:
    """The corners and size of the rectangle between an L-ruler's arms, if it is seen at a slant."""
    directions = np.column_stack([first.origin.direction, -second.origin.direction])
    too_short = min(first.length_cm, second.length_cm) < SHORTEST_ARM_CM
    if too_short or abs(np.linalg.det(directions)) < np.sin(np.radians(60)):
        return None
    to_corner = np.linalg.solve(directions, second.origin.point - first.origin.point)
    corner = first.origin.moved(to_corner[0]).point

    axes, sizes, scales = [], [], []
    for arm, corner_px in zip((first, second), to_corner, strict=True):
        way = np.sign(arm.places_px.mean() - corner_px)
        distances = way * (arm.places_px - corner_px)
        if abs(distances.min()) > CORNER_GAP_CM * arm.scale:
            return None
        # Under perspective, the root of a line's scale changes evenly along it.
        slope, root = scipy.stats.siegelslopes(np.sqrt(arm.px_per_cm), distances)
        convergence = -slope * root
        axes.append([*(root**2 * way * arm.origin.direction + convergence * corner), convergence])
        sizes.append(round(distances.max() / arm.scale))
        scales += [root**2, (root + slope * distances.max()) ** 2]
    if np.ptp(scales) < SLANTED * np.mean(scales):
        return None
    floor_to_picture = np.column_stack([*axes, [*corner, 1]])
    corners_cm = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * sizes
    return geometry.transform(floor_to_picture, corners_cm), (sizes[0], sizes[1])


def _agree(first: float, second: float) -> bool:
    return abs(np.log(first / second)) < DISAGREEMENT


def _same_unit(first: float, second: float) -> bool:
    return abs(np.log(first / second)) < SAME_UNIT


def _distinct(guesses: list[float]) -> list[float]:
    kept: list[float] = []
    for guess in guesses:
        if all(abs(guess / earlier - 1) > SAME_GUESS for earlier in kept):
            kept.append(guess)
    return kept


@torch.inference_mode()
def _beliefs(pieces: list[np.ndarray], network: RulerNet) -> np.ndarray:
    with fast_precision():
        batches = [network(to_batch(pieces[n : n + 32])) for n in range(0, len(pieces), 32)]
    return torch.cat(batches).cpu().numpy() if batches else np.zeros(0)


@cache
def _network(weights: Path) -> RulerNet:
    return load_network(weights, RulerNet)
