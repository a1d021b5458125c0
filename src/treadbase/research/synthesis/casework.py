"""Folders of generated pictures that stand in for a lab's own, in training and in measuring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from treadbase import geometry
from treadbase.formats.images import blur, encode_image, shrink_to
from treadbase.research.synthesis.fields import noise, ramp
from treadbase.research.synthesis.floors import floor_texture
from treadbase.research.synthesis.layouts import random_layout
from treadbase.research.synthesis.marks import deposit, simulate_mark
from treadbase.research.synthesis.moulded import cast, zoned_layout
from treadbase.research.synthesis.randomness import log_uniform, smooth_noise
from treadbase.research.synthesis.scene_photos import PRINT_PX_PER_CM
from treadbase.system.files import write_atomically
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress

PRINT_FRAME_PX = 599  # the length of a sole's frame
DESIGNS_FOR_EACH_MARKED, FEWEST_MARKED = 5, 3
MARKS_OF_A_DESIGN = 2  # so that there are true links
SHORTEST_SHARE = 0.35  # of a sole's length, that a mark shows
SIZE_SPREAD = 0.03  # The shoe that left a mark is seldom of the reference's size.
FLEX_PX = (1, 3.5)
CLARITY = (0.05, 0.9)
FLOOR_STRENGTH = (0.2, 1.1)  # over the mark's own contrast
# Of marks: those on which another shoe has stepped, and those in soft ground.
TRODDEN_SHARE, IMPRESSED_SHARE = 0.5, 0.3
THING_PX = 448


def write_marks(out: Path, designs: int, seed: int, progress: Progress) -> None:
    """A folder laid out like FID-300. The first designs have left marks."""
    marked = max(FEWEST_MARKED, designs // DESIGNS_FOR_EACH_MARKED)
    _write_each(out, partial(_design, seed, marked), designs, progress)
    marks = range(marked * MARKS_OF_A_DESIGN)
    rows = "".join(f"{mark},{mark // MARKS_OF_A_DESIGN}\n" for mark in marks)
    write_atomically(out / "label_table.csv", rows.encode())


def write_things(out: Path, count: int, seed: int, progress: Progress) -> None:
    """Pictures that show no sole, mark or ruler: surfaces, and shapeless things on white."""
    _write_each(out, partial(_thing, seed), count, progress)


def _write_each(
    out: Path, make: Callable[[int], dict[str, np.ndarray]], count: int, progress: Progress
) -> None:
    for done, pictures in enumerate(run_jobs(make, range(count)), 1):
        for name, picture in pictures.items():
            write_atomically(out / name, encode_image(picture))
        progress(done, count)


def _design(seed: int, marked: int, number: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([seed, number])
    clean = _clean_print(rng)
    pictures = {f"references/{number:05d}.png": _inked(rng, clean)}
    for nth in range(MARKS_OF_A_DESIGN if number < marked else 0):
        pictures[f"tracks_cropped/{number * MARKS_OF_A_DESIGN + nth:05d}.png"] = _mark(rng, clean)
    return pictures


def _clean_print(rng: Generator) -> np.ndarray:
    """Of any family, but most often of the one that is densest in pattern."""
    sole = cast(rng, zoned_layout(rng) if rng.random() < 0.5 else random_layout(rng))
    return shrink_to(1 - sole.contact.astype(np.float32), PRINT_FRAME_PX)


def _inked(rng: Generator, clean: np.ndarray) -> np.ndarray:
    """As a lab takes it: the ink is uneven and grainy, and gathers at the elements' edges."""
    contact = blur(1 - clean, 0.6)
    ink = rng.uniform(0.6, 1.1) + rng.uniform(0.05, 0.2) * noise(rng, 50, clean.shape)
    ink -= rng.uniform(0, 0.4) * ramp(blur(contact, 2.5) - 0.7, 0.3)
    ink += rng.uniform(0.03, 0.2) * noise(rng, log_uniform(rng, 1, 3), clean.shape)
    return 1 - np.clip(ink, 0, 1) * contact


def _mark(rng: Generator, clean: np.ndarray) -> np.ndarray:
    """A part of the sole, with as much to contradict its own design as a real mark has.

    A verdict that was fitted on tidy marks would let no real one stand out.
    """
    worn = _worn(rng, clean)
    mark = simulate_mark(rng, worn, rng.uniform(*CLARITY))
    if rng.random() < IMPRESSED_SHARE:
        mark = _lit_from_aside(rng, mark)
    contrast = mark.std()
    if rng.random() < TRODDEN_SHARE:
        step = geometry.translation(*rng.normal(0, 90, 2)) @ geometry.rotation(rng.uniform(0, 360))
        other = deposit(rng, _moved(_clean_print(rng), step), rng.random())
        mark = mark - other * contrast * rng.uniform(1, 2.5)
    floor = floor_texture(rng, mark.shape, PRINT_PX_PER_CM)
    mark = mark + floor * contrast * rng.uniform(*FLOOR_STRENGTH)
    length = round(rng.uniform(SHORTEST_SHARE, 1) * len(clean))
    top = rng.integers(len(clean) - length + 1)
    return np.clip(mark[top : top + length], 0, 1)


def _worn(rng: Generator, clean: np.ndarray) -> np.ndarray:
    """Another shoe of the design: in another size, flexed, and worn smooth in places."""
    size = geometry.scaling(*rng.normal(1, SIZE_SPREAD) * rng.normal(1, SIZE_SPREAD / 2, 2))
    rows, columns = np.indices(clean.shape, dtype=np.float32)
    flex_px = rng.uniform(*FLEX_PX)
    sources = [axis + flex_px * noise(rng, 70, clean.shape) for axis in (columns, rows)]
    flexed = cv2.remap(_moved(clean, size), sources[0], sources[1], cv2.INTER_LINEAR, borderValue=1)
    smooth = ramp(noise(rng, 80, clean.shape) - rng.uniform(0.3, 2), 0.6)
    return flexed + smooth * (blur(flexed, 5) - flexed)


def _lit_from_aside(rng: Generator, mark: np.ndarray) -> np.ndarray:
    """In soil or snow it is mostly the elements' walls that show."""
    towards = rng.uniform(0, 2 * np.pi)
    down, across = np.gradient(blur(mark, rng.uniform(1, 2.5)))
    walls = down * np.sin(towards) + across * np.cos(towards)
    return mark.mean() + 0.5 * (mark - mark.mean()) + walls * 0.8 * mark.std() / walls.std()


def _moved(clean: np.ndarray, move: np.ndarray) -> np.ndarray:
    return geometry.warp(clean, geometry.centred(move, clean.shape, clean.shape), clean.shape, 1)


def _thing(seed: int, number: int) -> dict[str, np.ndarray]:
    rng, shape = np.random.default_rng([seed, number]), (THING_PX, THING_PX)
    grain = floor_texture(rng, shape, log_uniform(rng, 5, 40)) * log_uniform(rng, 0.03, 0.3)
    picture = rng.uniform(0.1, 0.8, 3) * np.exp(grain)[..., None]
    if number % 2:
        corners = rng.integers(THING_PX // 10, THING_PX * 9 // 10, (6, 2), np.int32)
        body = cv2.fillConvexPoly(np.zeros(shape, np.float32), cv2.convexHull(corners), 1)
        inside = blur(body, 20) + 0.1 * smooth_noise(rng, 60, shape) > 0.5
        picture = np.where(inside[..., None], picture, 1)
    return {f"{number:05d}.png": np.clip(picture, 0, 1).astype(np.float32)}
