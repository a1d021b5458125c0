"""What the decomposer learns from: whole soles in disguise.

An example is moved, repainted, soiled and photographed at random while its labels stay as they
are, so that the network learns that colour and dirt are not relief.
"""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.random import Generator

from treadbase import geometry
from treadbase.conventions import PX_PER_MM
from treadbase.formats.images import blur, quantise
from treadbase.networks.runtime import to_batch
from treadbase.research.synthesis.camera import photograph
from treadbase.research.synthesis.fields import SHAPE, noise
from treadbase.research.synthesis.finish import deepened
from treadbase.research.synthesis.randomness import log_uniform
from treadbase.research.synthesis.recolouring import recoloured, soiled
from treadbase.research.training.folders import Folders, Sample
from treadbase.research.training.labels import shares_of, with_guess
from treadbase.soles.intrinsics import sole_view
from treadbase.soles.lighting import moved_light
from treadbase.soles.survey import Glance
from treadbase.soles.thresholds import adaptive_contact

SHARE_RECOLOURED = 0.35
SHARE_SOILED = 0.12
SHARE_SWAPPED = 0.3  # whose red, green and blue change places
SHARE_HEEL_UP = 0.05  # as an outline is now and then
SHARE_AS_TAKEN = 0.4  # of real photos, which have been through a camera already
UNKNOWN_LIGHT = -1
# An example's maps are stacked in this order, with so many channels each.
CHANNELS = {"view": 5, "labels": 3, "depth": 1, "albedo": 3, "normal": 3}


@dataclass(frozen=True)
class Example:
    """One sole, in bytes, so that many can wait in memory."""

    maps: np.ndarray  # (H, W, all the CHANNELS)
    mask: np.ndarray
    light: int  # its class, if the sole is a render
    has_depth: bool
    has_albedo: bool  # A repainted sole's is no longer true.
    colourway: "Example | None" = None  # another photo of its design, which lies on it

    @cached_property
    def glance(self) -> Glance:
        """The frozen features of the whole sole."""
        return Glance.of(to_batch([self.maps[..., : CHANNELS["view"]]]) / 255)


@dataclass(frozen=True)
class Examples:
    """An endless run of examples, in which each depends only on the seed and its number."""

    soles: Folders
    seed: tuple[int, ...]
    disguised: bool = True  # If not, they keep their colours, and so their albedo.
    colourways: bool = False

    def __call__(self, number: int) -> Example:
        """The example of that number."""
        rng = np.random.default_rng([*self.seed, number])
        sole = self.soles.read(number)
        if "depth" in sole and "print" not in sole:
            sole["print"] = np.where(adaptive_contact(sole["depth"], sole["mask"]), 0.0, 1.0)
        if "guessed-depth" in sole:
            sole.setdefault("depth", sole["guessed-depth"])
        maps, light = _moved(rng, sole)
        example = self._example(rng, maps, light, known=sole.keys())
        if not (self.colourways and "colourway" in maps):
            return example
        maps["photo"] = maps["colourway"]
        return replace(example, colourway=self._example(rng, maps, light, sole.keys() - {"albedo"}))

    def _example(self, rng: Generator, maps: Sample, light: int, known: Set[str]) -> Example:
        """`known` are the kinds of map that came from a file."""
        maps, is_render = {**maps}, "normal" in known
        if is_render:
            maps["photo"] = deepened(rng, maps["photo"], maps["depth"], maps["mask"])
        photo, repainted = _disguised(rng, maps) if self.disguised else (maps["photo"], False)
        photo, mask = _roughly_outlined(rng, photo, maps["mask"])
        if self.disguised and (is_render or rng.random() > SHARE_AS_TAKEN):
            photo = photograph(rng, photo)
        if rng.random() < SHARE_SWAPPED:
            colours = rng.permutation(3)
            photo, maps["albedo"] = photo[..., colours], maps["albedo"][..., colours]
        maps["view"] = sole_view(photo, mask)
        stack = np.dstack([quantise(maps[name]) for name in CHANNELS])
        return Example(stack, mask, light, "depth" in known, "albedo" in known and not repainted)


def _moved(rng: Generator, sole: Sample) -> tuple[Sample, int]:
    """Each map at another size and place in the standard frame, perhaps mirrored, and the light."""
    flips = np.array([rng.choice([-1, 1]), -1 if rng.random() < SHARE_HEEL_UP else 1])
    size = log_uniform(rng, 0.85, 1.12) if rng.random() < 0.9 else rng.uniform(1.1, 1.4)
    linear = geometry.scaling(*flips * (size * log_uniform(rng, 0.92, 1.08), size))
    if "normal" not in sole:  # Real photos are few, and have no normals that would need turning.
        linear = geometry.rotation(rng.normal(0, 4)) @ linear
    slack = np.abs(size - 1) * np.array(SHAPE[::-1]) / 2 + 8
    matrix = geometry.translation(*rng.uniform(-slack, slack))
    matrix = matrix @ geometry.centred(linear, sole["mask"].shape, SHAPE)

    def moved(name: str, *channels: int) -> np.ndarray:
        if name not in sole:
            return np.ones((*SHAPE, *channels), np.float32)
        return geometry.warp(sole[name], matrix, SHAPE, fill=1)

    maps = {name: moved(name, 3) for name in ("photo", "albedo", "normal")}
    if "colourway" in sole:
        maps["colourway"] = moved("colourway", 3)
    maps["normal"][..., :2] = 0.5 + (maps["normal"][..., :2] - 0.5) * flips
    maps["depth"], maps["mask"] = moved("depth"), geometry.warp(sole["mask"], matrix, SHAPE)
    maps["labels"] = geometry.warp(_labels(sole), matrix, SHAPE)
    maps["labels"][maps["mask"] < 0.5] = (0, 0, 1)  # Nothing beyond the outline prints.
    light = moved_light(int(sole["light"]), np.diag(flips)) if "light" in sole else UNKNOWN_LIGHT
    return maps, light


def _labels(sole: Sample) -> np.ndarray:
    """(H, W, 3) shares of pad, tread and hollow, from a label, a guess or both."""
    unknown = np.zeros((*sole["mask"].shape, 3), np.float32)
    shares = shares_of(sole["print"]) if "print" in sole else unknown
    return with_guess(shares, sole["guessed-contact"]) if "guessed-contact" in sole else shares


def _disguised(rng: Generator, maps: Sample) -> tuple[np.ndarray, bool]:
    """The photo, perhaps in other colours or dirty, and whether it is either."""
    photo, inside = maps["photo"], maps["mask"] > 0.5
    repaint, soil = rng.random(2) < (SHARE_RECOLOURED, SHARE_SOILED)
    if repaint:
        photo = recoloured(rng, photo, inside, PX_PER_MM)
    if soil:
        # Wear and dust lie on what touches the ground, and mud packs into what does not.
        tops = blur(maps["labels"][..., 0], 1)
        dirty = tops if rng.random() < 0.7 else 1 - tops
        photo = soiled(rng, photo, inside * np.maximum(dirty, rng.random()), PX_PER_MM)
    return photo, bool(repaint or soil)


def _roughly_outlined(
    rng: Generator, photo: np.ndarray, cover: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Found outlines are a pixel or two out, or take in some background, shadow or upper."""
    if rng.random() < 0.7:
        return photo, cv2.erode(cover, np.ones((rng.integers(1, 5),) * 2, np.uint8)) > 0.3
    wobble = 0.15 * noise(rng, 50) * (blur(cover, 8) > 0.05)
    outside = np.clip(rng.uniform(0.1, 1) + 0.2 * noise(rng, 25), 0, 1)
    surrounded = np.where(cover[..., None] > 0.9, photo, outside[..., None])
    return surrounded, blur(cover, 5) + wobble > 0.2
