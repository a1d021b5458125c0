"""Run the paper's model on a frame."""

from pathlib import Path

import cv2
import numpy as np
import torch

from treadbase.errors import UsageError
from treadbase.formats.images import blur, to_grey, to_linear
from treadbase.networks.runtime import fast_precision, to_batch, to_image
from treadbase.networks.weights import load_network
from treadbase.scenes.correction import Scan
from treadbase.scenes.iidli.dividing import DividingIidLi, Division
from treadbase.scenes.iidli.inputs import Given, dividing_inputs, published_inputs
from treadbase.scenes.iidli.network import IidLi, Model
from treadbase.scenes.iidli.pattern import pattern_in
from treadbase.scenes.tones import (
    DARKEST_ALBEDO,
    albedo_of,
    grain_of,
    haze_of,
    tones_of,
)
from treadbase.shipped import IID_LI

FLAT_VARIANCE = 2e-3  # the guided filter's epsilon: fainter edges in the photo are not followed
COLOUR_NOISE_PX = 0.8
SRGB_POWER = 2.2  # near enough, for a network that was trained in sRGB


def load_iid_li(weights: Path | None = None) -> Model:
    """The shipped network, or one from `scene train`."""
    return load_network(weights or IID_LI, DividingIidLi, IidLi)


def model_inputs(
    network: Model, photo: np.ndarray, scan: Scan | None, cache: Path | None = None
) -> Given[np.ndarray]:
    """A frame as the network's form and settings ask for it."""
    if isinstance(network, DividingIidLi):
        return dividing_inputs(network.settings, photo, scan, cache)
    if scan is None:
        raise UsageError("these weights cannot guess; give a cloud, or leave out --weights")
    return published_inputs(network.settings, photo, scan, cache)


def learned_albedo(network: Model, photo: np.ndarray, given: Given[np.ndarray]) -> np.ndarray:
    """Linear RGB albedo, at the size of the sRGB photo that `given` was made from."""
    with torch.inference_mode(), fast_precision():
        if isinstance(network, DividingIidLi):
            division = network.divide(_batch(given))
            return _divided(photo, division, network.settings["gamma"])
        albedo = to_image(network.separate(_batch(given)).albedo[0])
    albedo = albedo if network.settings["gamma"] else to_linear(albedo)
    if len(photo) > network.settings["height_px"]:
        albedo = _guided_up(albedo, to_grey(photo))
    return np.clip(cv2.resize(albedo, photo.shape[1::-1]), DARKEST_ALBEDO, 1)


def _batch(given: Given[np.ndarray]) -> Given[torch.Tensor]:
    return Given(*(to_batch([picture]) for picture in given))


def _divided(photo: np.ndarray, division: Division, gamma: bool) -> np.ndarray:
    """The albedo, with the photo's detail that was too fine for the network."""
    drawn = division.grey, division.kept, division.slope, division.tint
    grey, kept, slope, tint = (to_image(maps[0]) for maps in drawn)
    if not gamma:
        grey, tint = SRGB_POWER * grey, SRGB_POWER * tint
    haze = haze_of(photo)
    tones = tones_of(photo, haze)
    seen = tones_of(cv2.resize(photo, grey.shape[::-1], interpolation=cv2.INTER_AREA), haze).light
    grey, kept, slope, tint, seen = (
        cv2.resize(picture, photo.shape[1::-1]) for picture in (grey, kept, slope, tint, seen)
    )
    grain = (1 - slope) * grain_of(tones.light, seen - grey)
    grey += slope * (tones.light - seen)
    grey += grain + pattern_in(tones.light - grey, tones.hue[..., 0], ground=kept < 0.5)
    # A burnt-out pixel is white whatever the light.
    hue = blur(tones.hue, COLOUR_NOISE_PX) - tint * (1 - blur(tones.burnt, 1))[..., None]
    return albedo_of(grey, hue)


def _guided_up(small: np.ndarray, guide: np.ndarray) -> np.ndarray:
    """Enlarge along the guide's edges (He and Sun 2015, "Fast guided filter")."""
    low = cv2.resize(guide, small.shape[1::-1], interpolation=cv2.INTER_AREA)
    mean = blur(low, 1)[..., None]
    smooth = blur(small, 1)
    spread = blur(low**2, 1)[..., None] - mean**2
    slope = (blur(small * low[..., None], 1) - mean * smooth) / (spread + FLAT_VARIANCE)
    slope, offset = (
        cv2.resize(np.float32(part), guide.shape[::-1]) for part in (slope, smooth - slope * mean)
    )
    return slope * guide[..., None] + offset
