"""Harder inputs for IID-LI's training: more shadows in the photo, and a worse scanner or none.

The losses still use the frame's own intensity. So the network learns to ignore stripes, to doubt
the laser off the ground, and to guess where there is no scan. A real scanner barely shows
pavements and thin lines, so some are also painted on, and the albedo must keep those.
Batches are (N, C, H, W).
"""

import math

import torch
import torch.nn.functional as F

from treadbase.scenes.iidli.dividing import colour_of
from treadbase.scenes.iidli.inputs import Given
from treadbase.scenes.tones import TYPICAL_ALBEDO

# Spreads and depths are in log units.
EXPOSURE_SPREAD = 0.35
SHEEN_SPREAD = 0.2
SHADOWED_SHARE = 0.4  # of crops
SHADOW_DEPTH = (0.3, 2.5)
SHADOW_BLUENESS = (0, 0.35)  # for each unit of depth
STRAIGHT_SHARE = 0.35  # of those shadows, which are a building's or a post's and not a tree's
STRAIGHT_DEPTH = (0.9, 2.5)  # A fainter one could not be told from a pavement.
CAST = (-0.35, 0.1)  # the warmth of the whole photo

HORIZON = (0.4, 0.5)  # as a share of the height
BEND_PX = 8
# Widths on the ground are in heights of the camera.
LINE_WIDTH, LANE_WIDTH, SHADOW_WIDTH = (0.03, 0.35), (0.5, 4), (0.05, 6)
LINES, LINE_SHARE, LANE_SHARE = 3, 0.35, 0.6
PAINT, RAIL = (0.3, 1.6), (-0.9, -0.25)
RAIL_SHARE, DASHED_SHARE = 0.3, 0.4  # of lines
LANE_TONE, LANE_WARMTH = (-0.45, 0.7), (0, 0.8)
PAINT_CONTRAST = (0.05, 0.6)  # the share of it that the scanner shows
PAINT_BLUR_PX = 5

CONTRAST = (0.35, 1.1)  # the share of a step in albedo that the scanner shows
STRIPE_SPREAD = 0.25
SPECKLE_SPREAD = 0.12
BLOTCH_SPREAD = 0.2
RARE = 1.1  # noise past this makes a bright streak, or a glossy patch
UPRIGHT_SPREAD = 0.6
GLOSSY_RETURN = (0.15, 0.7)  # of a matte surface's, where it returns anything
NO_SCAN_SHARE = 0.12
NO_GROUND_SHARE = 0.08  # as with an intensity picture
CUT_SHARE = 0.3  # of crops, whose scan ends at some row


def paintwork(given: Given[torch.Tensor]) -> torch.Tensor:
    """What to multiply the photo and its albedo by: a lane of other paving, lines and rails."""
    lane = _band(given, LANE_WIDTH) * _chance(given, LANE_SHARE)
    brightness = lane * _each(given, LANE_TONE)
    warmth = lane * _each(given, LANE_WARMTH) * _each(given, (0, 1)) ** 2
    ahead = len(given.valid[0, 0]) / _below_horizon(given).clamp(min=1)
    for _ in range(LINES):
        gaps = (ahead * _each(given, (1, 4)) + _each(given, (0, 2 * math.pi))).sin() < 0
        line = _band(given, LINE_WIDTH) * ~(gaps & _chance(given, DASHED_SHARE))
        tone = torch.where(_chance(given, RAIL_SHARE), _each(given, RAIL), _each(given, PAINT))
        brightness = brightness + line * tone * _chance(given, LINE_SHARE)
    return (brightness * _on_ground(given)).exp() * _tint(warmth * _on_ground(given))


def hardened(given: Given[torch.Tensor], paint: torch.Tensor) -> Given[torch.Tensor]:
    """The same surfaces with that `paintwork`, seen worse."""
    scanned = ~_chance(given, NO_SCAN_SHARE)
    rows = torch.linspace(0, 1, given.valid.shape[2], device=given.valid.device)[:, None]
    reached = scanned & (rows >= _each(given, (1 - 1 / CUT_SHARE, 1)))
    upright = given.ground < 0
    glossy = upright & (_noise(given, 24, 40) > RARE)
    missed = glossy & (_noise(given, 6, 8) > 0)
    faint = F.avg_pool2d(paint.mean(1, keepdim=True).log(), PAINT_BLUR_PX, 1, PAINT_BLUR_PX // 2)
    intensity = _rescanned(given, upright) * (faint * _each(given, PAINT_CONTRAST)).exp()
    return Given(
        _relit(given) * paint,
        intensity * torch.where(glossy, _each(given, GLOSSY_RETURN), 1),
        given.valid * (reached & ~missed),
        given.ground * reached * ~_chance(given, NO_GROUND_SHARE),
    )


def _relit(given: Given[torch.Tensor]) -> torch.Tensor:
    """With another exposure and cast, a sheen, and perhaps shadows on the ground."""
    canopy = _noise(given, 20, 70) + _each(given, (0, 0.8)) * _noise(given, 2, 9)
    dappled = (_each(given, (3, 14)) * (canopy - 0.3)).sigmoid() * _each(given, SHADOW_DEPTH)
    straight = _band(given, SHADOW_WIDTH, askew=4, soft_px=3) * _each(given, STRAIGHT_DEPTH)
    depth = torch.where(_chance(given, STRAIGHT_SHARE), straight, dappled)
    depth = depth * _on_ground(given) * _chance(given, SHADOWED_SHARE)
    exposure = EXPOSURE_SPREAD * torch.randn_like(given.valid[..., :1, :1])
    tint = _tint(_each(given, CAST) - depth * _each(given, SHADOW_BLUENESS))
    return given.photo * tint * (exposure + SHEEN_SPREAD * _noise(given, 40, 40) - depth).exp()


def _rescanned(given: Given[torch.Tensor], upright: torch.Tensor) -> torch.Tensor:
    """With less contrast, stripes and speckle, and off the ground an error for each material."""
    logs = (given.intensity / TYPICAL_ALBEDO).log()
    by_material = (2 * logs + _each(given, (0, 2 * torch.pi)) + _noise(given, 50, 50)).sin()
    error = (
        STRIPE_SPREAD * _noise(given, 3, 50)
        + SPECKLE_SPREAD * _noise(given, 3, 5)
        + BLOTCH_SPREAD * _noise(given, 10, 25)
        + (_noise(given, 4, 18) - RARE).relu()
        + UPRIGHT_SPREAD * upright * by_material
    )
    return TYPICAL_ALBEDO * (_each(given, CONTRAST) * logs + _each(given, (0, 1)) * error).exp()


def _band(
    given: Given[torch.Tensor], widths: tuple[float, float], askew: float = 1.5, soft_px: float = 1
) -> torch.Tensor:
    """(N, 1, H, W): each pixel's cover by a strip of ground that runs to the horizon.

    It moves up to about `askew` pixels sideways for each row.
    """
    height, width = given.valid.shape[2:]
    below = _below_horizon(given)
    columns = torch.arange(width, device=below.device) - _each(given, (0, width))
    slope = askew * torch.randn_like(below[..., :1, :])
    middle = slope * (below - _each(given, (0, height / 2))) + BEND_PX * _noise(given, 80, 400)
    half_width = below * _each(given, (math.log(widths[0]), math.log(widths[1]))).exp() / 2
    edge = soft_px * (1 + slope.square()).sqrt()
    # The difference of its two edges' ramps, so that a strip thinner than a pixel is faint.
    left, right = ((columns - middle + side * half_width) / edge for side in (1, -1))
    return left.clamp(-0.5, 0.5) - right.clamp(-0.5, 0.5)


def _below_horizon(given: Given[torch.Tensor]) -> torch.Tensor:
    """(N, 1, H, 1), in pixels."""
    height = given.valid.shape[2]
    rows = torch.arange(height, device=given.valid.device)[:, None]
    return (rows - height * _each(given, HORIZON)).relu()


def _on_ground(given: Given[torch.Tensor]) -> torch.Tensor:
    return (2 * given.ground).clamp(0, 1)


def _tint(warmth: torch.Tensor) -> torch.Tensor:
    return colour_of(torch.cat([warmth, torch.zeros_like(warmth)], 1))


def _chance(given: Given[torch.Tensor], share: float) -> torch.Tensor:
    """(N, 1, 1, 1): true for about that share of the crops."""
    return _each(given, (0, 1)) < share


def _each(given: Given[torch.Tensor], ends: tuple[float, float]) -> torch.Tensor:
    """(N, 1, 1, 1): a number for each crop."""
    return torch.empty_like(given.valid[..., :1, :1]).uniform_(*ends)


def _noise(given: Given[torch.Tensor], high_px: int, wide_px: int) -> torch.Tensor:
    """(N, 1, H, W) smooth noise of nearly unit spread, in blobs of that size."""
    count, _, height, width = given.valid.shape
    cells = (count, 1, height // high_px + 2, width // wide_px + 2)
    coarse = 1.4 * torch.randn(cells, device=given.valid.device)
    return F.interpolate(coarse, (height, width), mode="bilinear", align_corners=True)
