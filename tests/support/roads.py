"""A small street whose albedo, light and scan a test can choose."""

import json

import numpy as np

from treadbase.formats.images import blur, to_srgb, write_image
from treadbase.scenes import Frame

ASPHALT = np.s_[160:175, 90:160]


def write_road(folder, paint=lambda albedo, infrared: None, noise=0.2):
    """Grainy asphalt with a line and a blue shadow, before a wall with a window; a noisy scan.

    `paint` may change the albedo, and what the laser sees of it.
    """
    rng, height, width, focal, horizon = np.random.default_rng(1), 180, 320, 200, 60
    rows, columns = np.indices((height, width))
    depth = np.minimum(1.6 * focal / np.maximum(rows - horizon, 1e-3), 16)
    albedo = np.where(depth < 16, 0.12, 0.45)
    albedo[20:45, 60:100], albedo[100:, 70:75] = 0.05, 0.6
    paint(albedo, infrared := albedo.copy())
    shadow = blur((rows > 105) & (columns > 170 + rows / 5), 1.5)[..., None]
    light = (1 - shadow) * [1.05, 1, 0.95] + shadow * [0.12, 0.15, 0.22]
    grain = np.exp(rng.normal(0, 0.04, albedo.shape))
    write_image(folder / "road.png", to_srgb((albedo * grain)[..., None] * light))

    rays = np.dstack([(columns - width / 2) / focal, (rows - horizon) / focal, np.ones_like(depth)])
    returned = infrared * np.exp(rng.normal(0, noise, albedo.shape))
    scan = np.dstack([rays * depth[..., None], returned.clip(0, 1)])[::4, ::2]
    np.float32(scan).tofile(folder / "road.bin")
    camera = {"K": [focal, focal, width / 2, horizon], "T": np.eye(4).tolist()}
    (folder / "road.json").write_text(json.dumps(camera))
    return Frame(*(str(folder / f"road.{suffix}") for suffix in ("png", "bin", "json")))
