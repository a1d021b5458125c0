"""The families of sole that the decomposer learns from, besides the zoned one of `moulded`.

They add what that one lacks: several levels of which only the top prints, lugs and flats that are
far broader than a groove, and rounded corners that catch the light.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.random import Generator

from treadbase.conventions import PX_PER_MM
from treadbase.formats.images import blur
from treadbase.research.synthesis import motifs, moulded, patterns
from treadbase.research.synthesis.fields import (
    SHAPE,
    X,
    Y,
    along_the_edge,
    distance_mm,
    noise,
    ramp,
    turned,
)
from treadbase.research.synthesis.moulded import ARCH, MIDSOLE, RIM, ZONES, Layout
from treadbase.research.synthesis.randomness import log_uniform
from treadbase.research.synthesis.relief import CONTACT_MM, mould

MOTIFS = (
    *(motifs.blocks, motifs.blocks, motifs.blocks, motifs.blocks, motifs.bars, motifs.zigzags),
    *(motifs.waves, motifs.rings, motifs.circles, motifs.stars, motifs.hexagons, motifs.lattice),
)
WAIST_MM = 180  # from the toe
FOREFOOT, HEEL = Y < 130, Y > 230
LEAST_CONTACT = 0.1  # of each of those. Nobody could walk on less, but for studs.
SHARE_STUDDED, STUDS_APART_MM = 0.04, 34


def random_layout(rng: Generator) -> Layout:
    """One of the families, in roughly the shares that shops have."""
    if rng.random() < SHARE_STUDDED:
        return studded_layout(rng)
    families = (moulded.zoned_layout, running_layout, lugged_layout, slab_layout, sculpted_layout)
    while True:
        layout = families[rng.choice(len(families), p=[0.34, 0.22, 0.14, 0.18, 0.12])](rng)
        if all(_contact_share(layout, end) > LEAST_CONTACT for end in (FOREFOOT, HEEL)):
            return layout


def running_layout(rng: Generator) -> Layout:
    """Pods of rubber, each with a shallow tread of its own, that stand on sculpted foam."""
    mask, inner = moulded.blank(rng)
    pods = _pods(rng, inner)
    recess = mould(rng, pods, rng.uniform(1, 4)) + _foam_mm(rng, pods)
    parts = np.full(SHAPE, MIDSOLE, np.int32)
    heel = turned(rng.normal(0, 0.3), 0, rng.uniform(110, 230))[1] > 0
    tread = _shallow_tread(rng, pods)
    for number, end in enumerate((~heel, heel)):
        if number and rng.random() < 0.6:
            tread = _shallow_tread(rng, pods)
        recess[end] += tread[end]
        rubber = end & (pods > -0.5)
        parts[rubber] = ZONES + 2 * number + (tread[rubber] > 0.7) * (rng.random() < 0.3)
    layout = Layout(mask, inner, recess, parts)
    if rng.random() < 0.4:
        moulded.add_flex_grooves(rng, layout)
    if rng.random() < 0.4:
        moulded.add_badge(rng, layout)
    return layout


def lugged_layout(rng: Generator) -> Layout:
    """A boot or a trail shoe: deep, broad lugs on a floor that has shapes of its own."""
    mask, inner = moulded.blank(rng)
    lugs = _broad_pattern(rng) - rng.uniform(0, 2) * (rng.random() < 0.5)
    parts = np.full(SHAPE, ZONES, np.int32)
    if rng.random() < 0.6:  # a row of lugs around the edge
        width, gap = rng.uniform(12, 30), rng.uniform(2, 7)
        skewed = along_the_edge() + inner * rng.normal(0, 0.4)
        row = patterns.stripes(skewed, rng.uniform(12, 32), rng.uniform(0.55, 0.82))
        lugs = np.maximum(np.minimum(row, width - inner), np.minimum(lugs, inner - width - gap))
        parts[inner < width + gap / 2] = RIM
    depth_mm = rng.uniform(2.5, 7)
    recess = mould(rng, distance_mm(lugs > 0, rng.uniform(0.8, 2.5)), depth_mm)
    floor = recess > moulded.FLOOR_DEPTH_SHARE * depth_mm
    parts[floor & (parts == ZONES)] += 1
    if rng.random() < 0.5:
        recess += mould(rng, _any_pattern(rng), rng.uniform(0.2, 1.5)) * ramp(-lugs - 1, 1)
    layout = Layout(mask, inner, recess, parts)
    if rng.random() < 0.45:
        _add_heel_block(rng, layout)
    elif rng.random() < 0.5:
        moulded.add_arch(rng, layout)
    if rng.random() < 0.6:
        moulded.add_badge(rng, layout)
    return layout


def slab_layout(rng: Generator) -> Layout:
    """A sandal, a formal shoe or a plain trainer: one flat slab, with one pattern or none."""
    mask, inner = moulded.blank(rng)
    kind = rng.choice(["grooved", "patterned", "smooth"], p=[0.42, 0.48, 0.1])
    field: np.ndarray = np.full(SHAPE, 5, np.float32)
    if kind == "grooved":
        field = _broad_pattern(rng)
        if rng.random() < 0.4:  # The elements are only drawn, by a groove along their edges.
            field = np.abs(field) - rng.uniform(0.4, 1.8)
    elif kind == "patterned":
        field = _any_pattern(rng)
    depth_mm = log_uniform(rng, 0.8, 4)
    recess = mould(rng, field, depth_mm)
    parts = ZONES + (recess > moulded.FLOOR_DEPTH_SHARE * depth_mm).astype(np.int32)
    layout = Layout(mask, inner, recess, parts)
    for feature, chance in (
        (moulded.add_rim, 0.35),
        (moulded.add_arch, 0.25),
        (_add_heel_block, 0.2),
        (moulded.add_badge, 0.6),
    ):
        if rng.random() < chance:
            feature(rng, layout)
    return layout


def sculpted_layout(rng: Generator) -> Layout:
    """Foam that is cut deep into bars or blocks, with skins of rubber that lie flush on it."""
    mask, inner = moulded.blank(rng)
    along, across = turned(rng.normal(0, 0.15), 0, rng.uniform(0, 40))
    phase = across + along**2 * rng.normal(0, 0.003) + rng.uniform(0, 3) * noise(rng, 120)
    blocks = patterns.stripes(phase, rng.uniform(16, 36), rng.uniform(0.45, 0.8))
    if rng.random() < 0.4:
        lengthwise = X + 6 * noise(rng, 200) + rng.uniform(0, 30)
        blocks = np.minimum(blocks, patterns.stripes(lengthwise, rng.uniform(22, 60), 0.8))
    recess = rng.uniform(4, 13) * ramp(-blocks, log_uniform(rng, 1.5, 7))
    skins = _pods(rng, inner)
    if rng.random() < 0.6:
        recess += mould(rng, _any_pattern(rng), rng.uniform(0.2, 1.2))
    has_skin = (skins > 0) & (recess < log_uniform(rng, 1, 15))
    parts = np.where(has_skin, ZONES + 2 * (Y > WAIST_MM), MIDSOLE).astype(np.int32)
    return Layout(mask, inner, recess.astype(np.float32), parts)


def studded_layout(rng: Generator) -> Layout:
    """A football boot or a golf shoe: studs or blades on a ribbed plate."""
    mask, inner = moulded.blank(rng)
    studs = np.zeros(SHAPE, np.uint8)
    inset, length, width = rng.uniform(10, 17), rng.uniform(3, 9), rng.uniform(2, 4)
    places = np.argwhere((np.abs(inner - inset) < 0.5) | (inner > 2.5 * inset))
    taken: list[np.ndarray] = []
    for place in rng.permutation(places)[:400]:
        is_apart = all(np.hypot(*place - other) > STUDS_APART_MM * PX_PER_MM for other in taken)
        if is_apart and abs(Y[place[0], 0] - WAIST_MM) > 35:
            taken.append(place)
            axes = round(width * PX_PER_MM), round(length * PX_PER_MM)
            cv2.ellipse(studs, place[::-1].tolist(), axes, rng.normal(0, 35), 0, 360, [1], -1)
    height_mm, tops = rng.uniform(5, 13), distance_mm(studs > 0)
    recess = height_mm * ramp(-tops, rng.uniform(2, 6))
    recess += mould(rng, _broad_pattern(rng), rng.uniform(0.5, 3)) * ramp(-tops - 4, 3)
    plate = np.where(noise(rng, 150) > 0.5, ARCH, MIDSOLE)
    parts = np.where(recess < height_mm * rng.uniform(0.3, 1), ZONES, plate).astype(np.int32)
    return Layout(mask, inner, recess.astype(np.float32), parts)


def sloped(rng: Generator, layout: Layout) -> Layout:
    """With walls that lean, so that narrow grooves become Vs and broad lugs pyramids."""
    from_tops_mm = np.maximum(-distance_mm(layout.recess < CONTACT_MM), 0)
    slope = CONTACT_MM + from_tops_mm * log_uniform(rng, 0.55, 2)
    return replace(layout, recess=np.minimum(layout.recess, slope))


def rounded(rng: Generator, layout: Layout) -> Layout:
    """With rounder corners. A groove's round bottom glints, and can then pass for a rib."""
    smooth = blur(layout.recess, log_uniform(rng, 0.7, 2.5))
    recess = np.minimum(layout.recess, smooth)
    if rng.random() < 0.5:  # The tops too, and then they print narrower than they look.
        recess = blur(layout.recess, log_uniform(rng, 0.7, 1.8))
        # Blurring also lowers a narrow rib, which must still reach the ground.
        nearby = np.ones((11, 11), np.uint8)
        recess -= blur(cv2.erode(recess, nearby) - cv2.erode(layout.recess, nearby), 1.5)
    return replace(layout, recess=np.maximum(recess, 0))


def _contact_share(layout: Layout, where: np.ndarray) -> float:
    return float(np.mean(layout.recess[where & (layout.inner > 0)] < CONTACT_MM))


def _any_pattern(rng: Generator) -> np.ndarray:
    centre = rng.normal(0, 8), rng.uniform(60, 260)
    if rng.random() < 0.5:
        return MOTIFS[rng.integers(len(MOTIFS))](rng, centre).astype(np.float32)
    return patterns.random_pattern(rng, centre, log_uniform(rng, 4, 20))


def _broad_pattern(rng: Generator) -> np.ndarray:
    """Elements of a centimetre or more."""
    centre = rng.normal(0, 2), rng.uniform(60, 260)
    if rng.random() < 0.4:
        return motifs.blocks(rng, centre).astype(np.float32)
    return patterns.random_pattern(rng, centre, log_uniform(rng, 12, 36))


def _pods(rng: Generator, inner: np.ndarray) -> np.ndarray:
    """The distance field of the rubber, which mostly avoids the waist and the heel's middle."""
    waist = np.exp(-(((Y - rng.normal(WAIST_MM, 12)) / rng.uniform(18, 50)) ** 2))
    middle = ramp(inner - rng.uniform(10, 24), 8) * ramp(Y - rng.uniform(0, 200), 50)
    bareness = waist * rng.uniform(0.3, 2) + middle * rng.uniform(0.3, 1.6)
    rubber = bareness + noise(rng, rng.uniform(60, 160)) * rng.uniform(0.05, 0.35) < 0.7
    rubber &= inner > rng.uniform(-1, 5)
    if rng.random() < 0.75:
        cut = (patterns.cells, patterns.waffle, patterns.slots, patterns.chevron_lugs)
        pieces = cut[rng.integers(len(cut))](rng, (0, 150), rng.uniform(20, 55))
        rubber &= pieces > -rng.uniform(0, 1.5)
    return distance_mm(blur(rubber, log_uniform(rng, 1.5, 6)) > 0.5)


def _foam_mm(rng: Generator, pods: np.ndarray) -> np.ndarray:
    """What the foam adds to the recess: hollows, creases, and often an embossed pattern."""
    hollows = blur(ramp(-pods - 1, rng.uniform(5, 20)), 3) * rng.uniform(0, 9)
    creases = np.abs(noise(rng, rng.uniform(40, 140))) * rng.uniform(0, 4)
    if rng.random() < 0.5:
        creases += mould(rng, _any_pattern(rng), rng.uniform(0.3, 2.5))
    return (hollows + creases) * ramp(-pods - 0.5, 3)


def _shallow_tread(rng: Generator, pods: np.ndarray) -> np.ndarray:
    """What the pattern on the pods adds to the recess."""
    kind = rng.choice(["plain", "patterned", "framed", "inset"], p=[0.12, 0.4, 0.15, 0.33])
    if kind == "plain":
        return np.zeros(SHAPE, np.float32)
    field = _any_pattern(rng)
    if kind == "framed":
        field = np.maximum(field, rng.uniform(1, 4) - pods)
    elif kind == "inset":  # The lugs leave a ledge around each pod, which does not print.
        field = np.minimum(field, pods - rng.uniform(0.5, 4))
    return mould(rng, field, log_uniform(rng, 0.8, 3))


def _add_heel_block(rng: Generator, layout: Layout) -> None:
    """A waist that slopes away from the forefoot, and ends at the heel's upright face."""
    heel_mm = rng.uniform(205, 230) - X**2 * rng.uniform(0, 0.008)
    start_mm = rng.uniform(125, 170) + X * rng.normal(0, 0.1)
    waist = ramp(Y - start_mm, 1) * ramp(heel_mm - Y, rng.uniform(1, 3))
    floor = rng.uniform(1, 5) + ramp(Y - start_mm, 70) * rng.uniform(2, 10)
    layout.recess[:] += (floor - layout.recess) * waist
    layout.parts[waist > 0.5] = ARCH
