"""What stands in a rendered street. The world has x ahead, y left and z up, in metres."""

import colorsys
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from treadbase.research.synthesis.randomness import log_uniform, smooth_noise
from treadbase.research.synthesis.ray_tracing import mi

EYE_M = 1.65  # above the road, as KITTI's camera is
GROUND_PX_PER_M = 16
GROUND_M = (32, 100)  # across the road, and along it
BUILT_UP_SHARE = 0.65  # of the sides of streets; the others have hedges and woods
Thing = dict[str, Any]  # as Mitsuba's `load_dict` takes it


def street_things(rng: Generator) -> Iterator[Thing]:
    """The ground, a building that closes the view, and what lines the road on either side."""
    half_road, middle = rng.uniform(3, 6), rng.uniform(-2, 2)
    across, along = GROUND_M
    ground = mi.ScalarTransform4f().translate([40, middle, -EYE_M])
    yield {
        "type": "rectangle",
        "to_world": ground.scale([along / 2, across / 2, 1]),
        "bsdf": _painted(_ground(rng, half_road)),
    }
    yield _box([100, 0, 0], [10, 120, rng.uniform(3, 14)], _matte(_colour(rng)))
    for side in (-1, 1):
        kerb = middle + side * half_road
        if rng.random() < BUILT_UP_SHARE:
            yield from _houses(rng, kerb, side)
        else:
            yield _hedge(rng, kerb + side * rng.uniform(3, 8), height=rng.uniform(2, 8))
        yield from _cars(rng, kerb - side * rng.uniform(0, 1.2))
        yield from _trees(rng, kerb + side * rng.uniform(0.7, 2.5), side)
        yield from _signs(rng, kerb + side * rng.uniform(0.3, 1))
    for x, y in rng.uniform([6, -6], [22, 6], (rng.integers(0, 5), 2)).tolist():
        yield from _walker(rng, x, y)


def rgb(colour: np.ndarray) -> Thing:
    """A linear colour."""
    return {"type": "rgb", "value": colour.tolist()}


def _houses(rng: Generator, kerb: float, side: int) -> Iterator[Thing]:
    """A row of them, with gaps through which the sun falls."""
    x = -10.0
    while x < 90:
        length, height = rng.uniform(4, 11), rng.uniform(2.5, 9)
        centre = [x + length / 2, kerb + side * rng.uniform(5.5, 9), height / 2 - EYE_M]
        yield _box(centre, [length / 2, 4, height / 2], _painted(_facade(rng)))
        x += length + rng.uniform(1, 5) * (rng.random() < 0.7)


def _cars(rng: Generator, y: float) -> Iterator[Thing]:
    """Each is a body, often white or black, on wheels and under a dark cabin."""
    for x in rng.choice(np.arange(8, 42, 5), rng.integers(0, 4), replace=False).tolist():
        paint = [np.full(3, 0.7), np.full(3, 0.03), _colour(rng, vivid=True)][rng.integers(3)]
        yield _box([x, y, 0.6 - EYE_M], [2, 0.8, 0.35], _matte(paint))
        yield _box([x - 0.2, y, 1.15 - EYE_M], [1.1, 0.7, 0.2], _matte(np.full(3, 0.04)))
        yield _box([x - 0.2, y, 1.38 - EYE_M], [1.1, 0.72, 0.04], _matte(paint))
        for axle in (x - 1.3, x + 1.3):
            yield _box([axle, y, 0.28 - EYE_M], [0.28, 0.82, 0.28], _matte(np.full(3, 0.03)))


def _trees(rng: Generator, y: float, side: int) -> Iterator[Thing]:
    """Each is a trunk under clumps of leaves, which lean over the road and dapple it."""
    for x in rng.uniform(0, 35, rng.integers(0, 5)):
        yield _box([x, y, 2 - EYE_M], [0.15, 0.15, 2], _matte(np.array([0.12, 0.08, 0.05])))
        clumps = rng.normal([x, y - side, 5.5 - EYE_M], [1.4, 1.4, 0.8], (12, 1, 3))
        yield _leaves(rng, rng.normal(clumps, 0.4, (12, 90, 3)).reshape(-1, 3), size_m=0.16)


def _signs(rng: Generator, y: float) -> Iterator[Thing]:
    """Their posts throw thin straight shadows, which could pass for rails."""
    for x in rng.uniform(6, 30, rng.integers(0, 4)).tolist():
        height = rng.uniform(2.2, 5)
        yield _box([x, y, height / 2 - EYE_M], [0.05, 0.05, height / 2], _matte(_colour(rng)))
        yield _box([x - 0.1, y, height - EYE_M], [0.02, 0.35, 0.3], _matte(_cloth(rng)))


def _walker(rng: Generator, x: float, y: float) -> Iterator[Thing]:
    """Legs are thinner than a scanner resolves, and could pass for shadows on the road."""
    trousers, half_stride = _cloth(rng), rng.uniform(0.1, 0.25)
    for leg in (y - half_stride, y + half_stride):
        yield _box([x, leg, 0.42 - EYE_M], [0.07, 0.07, 0.42], _matte(trousers))
    yield _box([x, y, 1.15 - EYE_M], [0.12, 0.24, 0.32], _matte(_cloth(rng)))
    yield _box([x, y, 1.6 - EYE_M], [0.09, 0.09, 0.12], _matte(_colour(rng, 0.08, 0.5)))


def _hedge(rng: Generator, y: float, height: float) -> Thing:
    places = rng.uniform([-5, y - 0.8, 0], [90, y + 0.8, 1], (int(3000 * height), 3))
    places[:, 2] = places[:, 2] * height * (1 + np.sin(places[:, 0] / 2) / 4) - EYE_M
    return _leaves(rng, places, size_m=0.22)


def _leaves(rng: Generator, places: np.ndarray, size_m: float) -> Thing:
    """A triangle at each of (N, 3) places, turned any way."""
    corners = rng.normal(places[:, None], size_m, (len(places), 3, 3))
    properties = mi.Properties()
    properties["bsdf"] = mi.load_dict({"type": "twosided", "bsdf": _matte(_green(rng))})
    mesh = mi.Mesh("leaves", 3 * len(places), len(places), properties)
    parts = mi.traverse(mesh)
    parts["vertex_positions"] = np.float32(corners).ravel()
    parts["faces"] = np.arange(3 * len(places), dtype=np.uint32)
    parts.update()
    return {"type": "merge", "mesh": mesh}


def _ground(rng: Generator, half_road: float) -> np.ndarray:
    """Paving or grass on both sides of patched asphalt, with lines and perhaps a crossing."""
    rows, columns = (GROUND_PX_PER_M * side for side in GROUND_M)
    middle = rows // 2
    near, far = (int(middle + side * GROUND_PX_PER_M * half_road) for side in (-1, 1))
    asphalt, paint = rng.uniform(0.08, 0.2), rng.uniform(0.5, 0.8)
    texture = np.empty((rows, columns, 3), np.float32)
    for verge in (texture[:middle], texture[middle:]):
        for start in range(0, columns, int(rng.integers(150, 600))):
            verge[:, start:] = _green(rng) if rng.random() < 0.35 else _colour(rng, 0.12, 0.45)
    texture[near - 3 : far + 3] = rng.uniform(0.2, 0.45)  # the kerbs
    texture[near:far] = asphalt
    repairs = rng.uniform([150, near, 15, 12], [700, far - 40, 90, 50], (rng.integers(0, 5), 4))
    for x, y, length, width in repairs.astype(int):
        texture[y : y + width, x : x + length] = asphalt * log_uniform(rng, 0.4, 2.5)
    for row in (near + 5, far - 9, *rng.integers(near + 20, far - 20, 2)):
        period = rng.choice([1, 48, 96])  # The first draws an unbroken line.
        dashes = (np.arange(columns) % period < period / 2) & (rng.random() < 0.75)
        texture[row : row + rng.integers(2, 6), dashes] = paint
    if rng.random() < 0.4:
        start, period = int(rng.integers(250, 400)), rng.choice([16, 24, 60])
        zebra = np.arange(far - near) % period < period / 2
        texture[near:far][zebra, start : start + rng.integers(10, 60)] = paint
    return texture * (1 + 0.03 * smooth_noise(rng, 2, texture.shape))[..., None]


def _facade(rng: Generator) -> np.ndarray:
    """A wall in two colours, with rows of windows."""
    texture = np.full((96, 96, 3), _colour(rng, 0.15, 0.85), np.float32)
    glass, frame = _colour(rng, 0.03, 0.15).tolist(), _colour(rng, 0.2, 0.85).tolist()
    step = int(rng.integers(18, 44))
    texture[:, : rng.integers(0, 40)] = _colour(rng)
    for y in range(6, 96, step):
        for x in range(6, 96, step):
            corners = (x, y), (x + step // 2, y + step // 2)
            cv2.rectangle(texture, *corners, glass, -1)
            cv2.rectangle(texture, *corners, frame, 1)
    return texture


def _colour(
    rng: Generator, darkest: float = 0.06, lightest: float = 0.75, *, vivid: bool = False
) -> np.ndarray:
    """Linear RGB: mostly warm and, unless `vivid`, mostly dull."""
    hue = rng.normal(0.08, 0.3 if vivid else 0.12) % 1
    saturation = rng.uniform(0.4, 0.95) if vivid else rng.random() ** 2 * 0.7
    return np.array(colorsys.hsv_to_rgb(hue, saturation, log_uniform(rng, darkest, lightest)))


def _cloth(rng: Generator) -> np.ndarray:
    return _colour(rng, 0.02, 0.7, vivid=rng.random() < 0.5)


def _green(rng: Generator) -> np.ndarray:
    return rng.uniform([0.55, 1, 0.25], [0.95, 1, 0.55]) * rng.uniform(0.09, 0.2)


def _matte(colour: np.ndarray) -> Thing:
    return {"type": "diffuse", "reflectance": rgb(colour)}


def _painted(texture: np.ndarray) -> Thing:
    bitmap = mi.Bitmap(texture.astype(np.float32))
    return {"type": "diffuse", "reflectance": {"type": "bitmap", "bitmap": bitmap, "raw": True}}


def _box(centre: list[float], half_sides: list[float], surface: Thing) -> Thing:
    return {
        "type": "cube",
        "to_world": mi.ScalarTransform4f().translate(centre).scale(half_sides),
        "bsdf": surface,
    }
