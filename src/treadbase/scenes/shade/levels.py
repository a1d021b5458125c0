"""Each patch's grey albedo, and so its shade.

This is Retinex (Land and McCann 1971) with better witnesses: a step in brightness is either
albedo's or shade's, and the laser, the hue and the cloud's form say which. All values are logs.
The spreads and odds were chosen on renders and on the judged KITTI pairs.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from treadbase.scenes.shade.laser import Laser
from treadbase.scenes.shade.patches import Anchor, PatchGraph, percentile
from treadbase.scenes.tones import ramp

# Log odds that a step is albedo's. Most on a road are shadows; most on a wall or a car are not.
GROUND_ODDS = -2.0
UPRIGHT_ODDS = 1.7
GENTLE_STEP = 0.15  # light fades gradually, and paint does not
GENTLE_ODDS = -1.5
HUE_ODDS = 12  # for each unit of a change in hue that no shadow explains
HUE_NOISE = 0.05
WARMTH_SHARE = 0.4  # red against blue is a less sure sign than green is
STRONGEST_LASER_ODDS = 6
WILD_STEP = 0.2  # a step in the laser that misses both answers by this much favours neither
DECISIVENESS = 3  # half a shadow left in looks worse than either answer

# How far a step in albedo may stray from the one expected.
GROUND_SPREAD = 0.015
UPRIGHT_SPREAD = 0.03
RELATIVE_SPREAD = 0.1  # of the step itself
CREASE_SPREAD = 0.2
CREASE_COSINE = 0.7  # a turn of 45 degrees is a whole crease
OCCLUSION_LOG_DEPTH = 0.2  # and so is a jump of a fifth in range

# Reweighting halves the say of a border, or of a reading, that is this far from the solution.
OUTLYING_STEP = 0.15
OUTLYING_READING_SIGMAS = 2
ROUNDS = 4


# Glossy paint mirrors the beam away. A faint reading is doubted only where it would take more than
# sunlight to make the thing as bright as it looks. Each pair runs from surely not to surely so.
GLOSSY_READING = (-0.1, -0.7)
GLOSSY_SHADE = (0, 0.5)  # that the reading implies, above the sunlit level
GLOSSY_SPREAD = 1.5

# What is known of shade itself.
SHADE_SPREAD = 1.2
SUNLIT_PERCENTILE = 95
DEEPEST_SHADE = 4.0  # below the sunlit level
UNSEEN_SUNNINESS = 0.3  # what is above or beyond the scan is in the open more often
BURNT_EXCESS = 1.2  # a burnt-out patch is brighter than the photo can show, unless leaves glint
WHITE = 1.8  # six times the typical albedo
BOUND_WEIGHT = 8  # of the pull back inside those bounds


@dataclass(frozen=True)
class Borders:
    """For each border between two patches."""

    of_albedo: np.ndarray  # the chance that its step in brightness is albedo's
    hue_change: np.ndarray  # that no shadow explains
    step: np.ndarray  # expected in albedo
    variance: np.ndarray  # of that step


def judge_borders(patches: PatchGraph, laser: Laser) -> Borders:
    """Put each step in brightness down to albedo or to shade."""
    step = patches.step(patches.light)
    ground = patches.lesser(laser.form.ground)
    hue_change = _hue_change(patches, step)
    upright_odds = UPRIGHT_ODDS + GENTLE_ODDS * np.exp(-((step / GENTLE_STEP) ** 2))
    odds = ground * GROUND_ODDS + (1 - ground) * upright_odds
    odds += HUE_ODDS * hue_change + _laser_odds(patches, laser, step)
    chance = expit(odds)

    variance = (
        (ground * GROUND_SPREAD + (1 - ground) * UPRIGHT_SPREAD) ** 2
        + chance * (1 - chance) * step**2
        + (RELATIVE_SPREAD * chance * step) ** 2
        + (_creases(patches, laser) * (CREASE_SPREAD + np.abs(step))) ** 2
        + (hue_change / 2) ** 2
    )
    return Borders(chance, hue_change, expit(DECISIVENESS * odds) * step, variance)


def solve_levels(patches: PatchGraph, laser: Laser, borders: Borders) -> np.ndarray:
    """(P,) albedos, by least squares, reweighted to outvote a wrong border or a wild reading."""
    light, own, upright = patches.light, laser.own, 1 - laser.form.ground
    stiffness = np.sqrt(patches.length / max(patches.length.sum(), 1) * len(patches.length))
    stiffness /= borders.variance
    certainty = (own.returns > 0) / own.variance

    # Where neither says much, an upright patch is likely to have the usual shade.
    implied_shade = light - laser.pooled.albedo
    sunlit = percentile(implied_shade, SUNLIT_PERCENTILE, laser.pooled.returns.clip(max=1) + 1e-9)
    usual = np.average(light - own.albedo, weights=certainty * (upright + 1e-6) + 1e-12)
    likely_shade = usual + UNSEEN_SUNNINESS * (1 - laser.seen) * (sunlit - usual)
    size = patches.area / patches.area.mean()
    likely = Anchor(upright * size / SHADE_SPREAD**2 + 1e-4, light - likely_shade)

    glossy = ramp(own.albedo, GLOSSY_READING) * ramp(implied_shade - sunlit, GLOSSY_SHADE)
    certainty /= 1 + certainty * upright * laser.coarseness * glossy * GLOSSY_SPREAD**2

    solid = (1 - laser.form.foliage) * (1 - laser.leafy)
    darkest = light + BURNT_EXCESS * patches.burnt * solid - sunlit
    albedo = patches.solve(stiffness, borders.step, Anchor(certainty, own.albedo), likely)
    for _ in range(ROUNDS - 1):
        strain = (patches.step(albedo) - borders.step) ** 2 / (OUTLYING_STEP**2 + borders.variance)
        surprise = (albedo - own.albedo) ** 2 / (OUTLYING_READING_SIGMAS**2 * own.variance)
        # Glossy paint returns almost nothing, but no light is brighter than the sun.
        bounded = np.clip(albedo, darkest, light - sunlit + DEEPEST_SHADE).clip(max=WHITE)
        albedo = patches.solve(
            stiffness / (1 + strain),
            borders.step,
            Anchor(certainty / (1 + surprise), own.albedo),
            Anchor(BOUND_WEIGHT * upright * (bounded != albedo), bounded),
            likely,
        )
    return albedo


def _hue_change(patches: PatchGraph, step: np.ndarray) -> np.ndarray:
    """Skylight makes a shadow bluer, so red against blue counts only when it goes the other way."""
    warm, green = patches.step(patches.hue).T
    change = np.abs(green) + WARMTH_SHARE * np.maximum(0, -warm * np.sign(step))
    return np.maximum(patches.lesser(patches.clarity) * change - HUE_NOISE, 0)


def _laser_odds(patches: PatchGraph, laser: Laser, step: np.ndarray) -> np.ndarray:
    """The log likelihood ratio of the laser seeing the photo's step, against it seeing none."""
    measured = patches.step(laser.pooled.albedo)
    variances = laser.pooled.variance
    expected = step * laser.contrast
    variance = variances[patches.first] + variances[patches.second] + (expected / 5) ** 2
    limit = (np.abs(expected) + WILD_STEP) ** 2
    gain = np.minimum(measured**2, limit) - np.minimum((measured - expected) ** 2, limit)
    return np.clip(gain / (2 * variance), -STRONGEST_LASER_ODDS, STRONGEST_LASER_ODDS)


def _creases(patches: PatchGraph, laser: Laser) -> np.ndarray:
    """0..1: where the surface turns or breaks off, albedo and shade may both change."""
    form = laser.form
    cosine = (form.normal[patches.first] * form.normal[patches.second]).sum(1)
    turn = (1 - cosine) / (1 - CREASE_COSINE)
    jump = np.abs(patches.step(form.log_depth)) / OCCLUSION_LOG_DEPTH
    measured = patches.lesser(laser.seen) * (1 - patches.lesser(form.ground))
    return np.maximum(
        measured * np.maximum(turn, jump).clip(0, 1), np.abs(patches.step(form.ground))
    )
