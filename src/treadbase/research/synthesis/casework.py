"""Folders of generated pictures that stand in for a lab's own, in training and in measuring."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from treadbase.formats.images import blur, encode_image, shrink_to
from treadbase.research.synthesis.floors import floor_texture
from treadbase.research.synthesis.marks import simulate_mark
from treadbase.research.synthesis.moulded import moulded_sole
from treadbase.research.synthesis.randomness import log_uniform, smooth_noise
from treadbase.system.files import write_atomically
from treadbase.system.parallel import run_jobs
from treadbase.system.progress import Progress

PRINT_FRAME_PX = 599  # the length of a sole's frame, at 20 px/cm
MARKS_OF_A_DESIGN = 2  # so that there are true links
SHORTEST_SHARE = 0.45  # of a sole's length, that a mark shows
THING_PX = 448


def write_marks(out: Path, designs: int, seed: int, progress: Progress) -> None:
    """A folder laid out like FID-300, in which half of the designs have left marks."""
    _write_each(out, partial(_design, seed, designs // 2), designs, progress)
    marks = range(designs // 2 * MARKS_OF_A_DESIGN)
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
    clean = shrink_to((~moulded_sole(rng).contact).astype(np.float32), PRINT_FRAME_PX)
    pictures = {f"references/{number:05d}.png": clean}
    for nth in range(MARKS_OF_A_DESIGN if number < marked else 0):
        length = round(rng.uniform(SHORTEST_SHARE, 1) * len(clean))
        top = rng.integers(len(clean) - length + 1)
        name = f"tracks_cropped/{number * MARKS_OF_A_DESIGN + nth:05d}.png"
        pictures[name] = simulate_mark(rng, clean)[top : top + length]
    return pictures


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
