"""The colour of shade: warm where the sun reaches, and blue where only the sky does.

Paved ground is nearly grey, so its hue against its shade shows the light's colour at each depth
of shadow.
"""

import numpy as np

from treadbase.scenes.shade.laser import Laser
from treadbase.scenes.shade.levels import Borders
from treadbase.scenes.shade.patches import Anchor, PatchGraph, percentile

SUNLIT_PERCENTILE = 90
SHADOW_DEPTHS = (-3, 0.3)  # the range of log shade, from the sunlit level, that is fitted
PAVED_LEAFINESS = 0.15  # greener ground is grass, whose hue is its own
# The hues that daylight can have, as the least and the most of (warm, green). Past these, the
# ground itself is coloured.
MEAN_LIGHT = (-0.9, -0.08), (0.25, 0.08)
SUNLIGHT = (-0.15, -0.05), (0.25, 0.05)
CHANGE_WITH_SHADE = (0, -0.03), (0.35, 0.05)
UPRIGHT_SKY_SHARE = 0.5  # a wall sees half the sky
# Neighbours on the ground are pulled to one hue, unless their hues or albedos differ this much.
SAME_GROUND_STIFFNESS = 20
SAME_HUE = 0.1
SAME_ALBEDO = 0.17


def albedo_hues(
    patches: PatchGraph, laser: Laser, borders: Borders, albedo: np.ndarray
) -> np.ndarray:
    """(P, 2): each patch's hue with the light's taken out, and evened out across shadows."""
    clarity = patches.clarity
    light_hue = _light_hue(patches, laser, patches.light - albedo)
    # A burnt-out pixel is white whatever the light.
    hues = patches.hue - light_hue * (np.sqrt(clarity) * (1 - patches.burnt))[:, None]

    same_ground = patches.lesser(laser.form.ground) * (1 - borders.of_albedo)
    same_ground *= np.exp(-((borders.hue_change / SAME_HUE) ** 2))
    same_ground /= 1 + (patches.step(albedo) / SAME_ALBEDO) ** 2
    stiffness = SAME_GROUND_STIFFNESS * same_ground
    belief = clarity**2 + 0.02
    return np.column_stack([patches.solve(stiffness, 0, Anchor(belief, hue)) for hue in hues.T])


def _light_hue(patches: PatchGraph, laser: Laser, shade: np.ndarray) -> np.ndarray:
    """(P, 2): the light's hue at each patch, from a line fitted to the ground's hue and shade."""
    ground = laser.form.ground
    weight = ground * patches.clarity * patches.area * (laser.leafy < PAVED_LEAFINESS)
    if not weight.any():
        return np.zeros_like(patches.hue)
    sunlit = percentile(shade, SUNLIT_PERCENTILE, weight)
    depth = np.clip(shade - sunlit, *SHADOW_DEPTHS)

    mean_depth, mean_hue = np.average(depth, 0, weight), np.average(patches.hue, 0, weight)
    apart = depth - mean_depth
    covariance = np.average(apart[:, None] * (patches.hue - mean_hue), 0, weight)
    # With no shadows in view, the added variance takes the slope to zero.
    slope = np.clip(covariance / (np.average(apart**2, 0, weight) + 0.1), *CHANGE_WITH_SHADE)
    mean_light = np.clip(mean_hue, *MEAN_LIGHT)

    on_ground = mean_light + slope * apart[:, None]
    sunlight = np.clip(mean_light - slope * mean_depth, *SUNLIGHT)
    sky_share = ground + (1 - ground) * UPRIGHT_SKY_SHARE * patches.clarity
    return sunlight + (on_ground - sunlight) * sky_share[:, None]
