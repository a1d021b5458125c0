"""Pavements and wide paint, which are often far paler to the eye than to the laser.

No light is brighter than the sun, so ground that outshines the sunlit road is lighter than it by at
least that much. Glare outshines it too, as does a sunny place in a shaded street, so the laser
must see some of the difference. All values are logs.
"""

from dataclasses import replace

import numpy as np

from treadbase.scenes.shade.laser import Laser
from treadbase.scenes.shade.patches import PatchGraph, percentile
from treadbase.scenes.tones import ramp

SUNLIT_PERCENTILE = 85  # of the road; above it is glare

# What shows paint. Each pair runs from surely not to surely so.
PAINT_LIGHTER = (0.12, 0.18)  # than the road, to the laser
PAINT_SIGMAS = (3, 4)  # of that reading
PAINT_OUTSHINES = (0.5, 0.9)
PAINT_WARMER = (0.25, 0.1)  # than the sunlit road; sunlight is warmer than shade, and paint is not
MOST_PAINT_GAIN = 1.3


def with_pale_ground(patches: PatchGraph, laser: Laser) -> Laser:
    """The readings, raised where the photo shows that they fall short."""
    own, pooled = laser.own, laser.pooled
    paved = laser.form.ground * laser.seen * (1 - laser.leafy)
    paved_area = paved * patches.area + 1e-9
    lighter = pooled.albedo - percentile(pooled.albedo, 50, paved_area)
    road_area = paved_area * (lighter <= 0)
    outshines, warmer = (
        values - percentile(values, SUNLIT_PERCENTILE, road_area)
        for values in (patches.light - pooled.albedo, patches.hue[:, 0])
    )

    painted = (
        ramp(lighter, PAINT_LIGHTER)
        * ramp(lighter / np.sqrt(pooled.variance), PAINT_SIGMAS)
        * ramp(outshines, PAINT_OUTSHINES)
        * ramp(warmer, PAINT_WARMER)
    )
    # Paving gains no more than the part of its contrast that this scanner misses.
    most = np.maximum(lighter * (1 / laser.contrast - 1), MOST_PAINT_GAIN * painted)
    gain = paved * np.clip(outshines, 0, most)
    return replace(
        laser,
        own=replace(own, albedo=own.albedo + gain),
        pooled=replace(pooled, albedo=pooled.albedo + gain),
    )
