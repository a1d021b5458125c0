"""A frame as each form of the model is given it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import cv2
import numpy as np

from treadbase.formats.images import blur, blur_within, to_linear, to_srgb
from treadbase.scenes.correction import Scan
from treadbase.scenes.iidli.densify import densify
from treadbase.scenes.iidli.settings import Densifier
from treadbase.scenes.inpainting import nearest
from treadbase.scenes.returns import Returns
from treadbase.scenes.tones import COLOUR_FLOOR, TYPICAL_ALBEDO, haze_of, tones_of

NEAR_A_RETURN = 0.02  # of the picture's height; sky and far walls have no intensity to trust
SIDE_MULTIPLE = 4  # the content encoder halves a picture up to twice
SHORTEST_SIDE_PX = 32  # and the prior encoder four times

# For the published form.
TYPICAL_INTENSITY = 0.2  # scanners' scales differ, so each scan's median is brought to this
LEAST_INTENSITY = 0.03  # a scanner reads zero from much that is not black
# Its shade cannot pass 1, so a sunlit surface must be no brighter than its albedo.
EXPOSED_PERCENTILE = 90
EXPOSED_TO = 0.25

# For the dividing form.
TYPICAL_PHOTO = 0.05  # every photo is exposed so that its geometric mean is this
# Of the typical return. Glass and glossy paint give less whatever their colour, and signs more.
BELIEVED = (0.15, 6)
LEAST_TRUST = 0.1
FEWEST_BELIEVED = 30
# Leaves are bright in infrared: by so much in logs for each unit of green, and if scattered.
LEAF_GREEN = (0.04, 0.3)
LEAF_EXCESS = 1.7
FOLIAGE_SCATTER = (0.3, 0.6)
FOLIAGE_EXCESS = 0.4

Maps = TypeVar("Maps")
Settings = Mapping[str, Any]  # a network's
INPUT_SETTINGS = ("height_px", "lidar", "densify", "gamma", "levelled", "densifier")  # read here


class Given(NamedTuple, Generic[Maps]):
    """Pictures at the network's size: (H, W) and (H, W, 3) arrays, or (N, C, H, W) batches."""

    photo: Maps
    intensity: Maps
    valid: Maps  # 1 where the intensity can be believed
    ground: Maps  # 1 on the ground, -1 off it, and 0 where no cloud says


def densifier_of(settings: Settings) -> Densifier:
    """The one that a network was trained with."""
    stored = Densifier(**(settings["densifier"] or {}))
    return replace(stored, widths=tuple(stored.widths))  # JSON made it a list.


def published_inputs(
    settings: Settings, photo: np.ndarray, scan: Scan, cache: Path | None = None
) -> Given[np.ndarray]:
    """For `IidLi`: everything in 0..1."""
    returns, reflectance = scan
    small = _no_taller_than(photo, settings["height_px"])
    linear = to_linear(small)
    if settings["levelled"]:
        bright = max(float(np.percentile(linear.mean(2), EXPOSED_PERCENTILE)), 1e-3)
        linear = np.minimum(linear * (EXPOSED_TO / bright), 1)
        values = LEAST_INTENSITY + (TYPICAL_INTENSITY - LEAST_INTENSITY) * reflectance.value
    else:
        values = TYPICAL_INTENSITY * returns.intensity / returns.typical

    intensity, valid = _filled(settings, small, returns, np.minimum(values, 1), cache)
    if settings["densify"]:
        # Far from any return the densifier makes things up. A step to zero would show as a seam.
        belief = np.minimum(2 * blur(valid, NEAR_A_RETURN * len(small)), 1)
        unknown = TYPICAL_INTENSITY if settings["levelled"] else 0
        intensity = unknown + belief * (intensity - unknown)
    shown = linear if settings["gamma"] else to_srgb(linear)
    return Given(shown, intensity, valid, np.zeros_like(intensity))


def dividing_inputs(
    settings: Settings, photo: np.ndarray, scan: Scan | None, cache: Path | None = None
) -> Given[np.ndarray]:
    """For `DividingIidLi`, which takes logs: photo and intensity are above 0, and have no top."""
    small = _no_taller_than(photo, settings["height_px"])
    light = np.maximum(to_linear(small) - haze_of(small), 0) if settings["gamma"] else small
    light = light + COLOUR_FLOOR
    if settings["levelled"]:
        light *= TYPICAL_PHOTO / np.exp(np.log(light.mean(2)).mean())
    nothing = np.zeros(small.shape[:2], np.float32)
    given = Given(light, nothing + TYPICAL_ALBEDO, nothing, nothing)
    if scan is None or not settings["lidar"]:
        return given

    returns, reflectance = scan
    if reflectance.surfaces:
        side, hit = returns.raster(small.shape, 2.0 * reflectance.surfaces.ground - 1)
        ground = blur_within(side, hit, NEAR_A_RETURN * len(small) / 2)
        given = given._replace(ground=ground * _near(hit))
    values = _visible(small, scan) if settings["levelled"] else returns.intensity / returns.typical
    believed = (values > BELIEVED[0]) & (reflectance.trust > LEAST_TRUST)
    if believed.sum() < FEWEST_BELIEVED:
        return given
    logs = np.log(np.minimum(values[believed], BELIEVED[1]))
    # The densifier works in 0..1.
    low, high = np.log(BELIEVED)
    shares, valid = _filled(
        settings, small, returns.chosen(believed), (logs - low) / (high - low), cache
    )
    intensity = TYPICAL_ALBEDO * np.exp(valid * (low + shares * (high - low)))
    return given._replace(intensity=intensity, valid=valid)


def _visible(photo: np.ndarray, scan: Scan) -> np.ndarray:
    """Each return's reflectance as the eye would have it, with the typical ground at 1."""
    returns, reflectance = scan
    green = blur(tones_of(photo, haze_of(photo)).hue[..., 1], 1)[returns.places(photo.shape)]
    values = reflectance.value * np.exp(-LEAF_EXCESS * (green.clip(*LEAF_GREEN) - LEAF_GREEN[0]))
    if not (surfaces := reflectance.surfaces):
        return values
    foliage = np.interp(surfaces.scatter, FOLIAGE_SCATTER, (0, 1)) * ~surfaces.ground
    values *= np.exp(-FOLIAGE_EXCESS * foliage)
    on_ground = values[surfaces.ground & (values > BELIEVED[0])]
    return values / np.median(on_ground) if len(on_ground) >= FEWEST_BELIEVED else values


def _filled(
    settings: Settings, photo: np.ndarray, returns: Returns, values: np.ndarray, cache: Path | None
) -> tuple[np.ndarray, np.ndarray]:
    """The values as a picture of the photo's size, densified if wanted; and where it is valid."""
    sparse, hit = returns.raster(photo.shape, values)
    if not settings["densify"]:
        return sparse, hit
    densifier = densifier_of(settings)
    guide = _no_taller_than(photo, densifier.height_px)
    dense = densify(guide, *returns.raster(guide.shape, values), densifier, cache)
    return cv2.resize(dense, photo.shape[1::-1]), _near(hit)


def _near(hit: np.ndarray) -> np.ndarray:
    return nearest(hit, hit)[1] <= NEAR_A_RETURN * len(hit)


def _no_taller_than(photo: np.ndarray, height_px: int) -> np.ndarray:
    """With sides that the network can halve."""
    scale = min(1, height_px / len(photo))
    size = [
        max(SHORTEST_SIDE_PX, round(side * scale / SIDE_MULTIPLE) * SIDE_MULTIPLE)
        for side in photo.shape[1::-1]
    ]
    return cv2.resize(photo, size, interpolation=cv2.INTER_AREA)
