"""One frame's albedo and shade, by either method."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from treadbase.errors import UsageError
from treadbase.formats.images import (
    as_float,
    quantise,
    shrink_to,
    to_linear,
    to_rgb,
    to_srgb,
    write_image,
)
from treadbase.scenes.frames import File, Frame
from treadbase.scenes.pictures import intensity_picture
from treadbase.scenes.shade.method import unshaded
from treadbase.system.files import write_atomically

AlbedoMethod = Literal["shade", "iid-li"]
REVISION = 3  # Raise it when a change to the code changes the pictures, so that drives are redone.
OUTPUTS = ("albedo.png", "shade.png", "intensity.png", "overview.jpg", "shade.json")
WHITE_SHADE_PERCENTILE = 98  # shade has no upper bound, so the overview shows this as white
OVERVIEW_TILE_PX = 1000


@dataclass(frozen=True)
class Decomposition:
    """Pictures of the photo's size. In linear light, photo = albedo * shade."""

    photo: np.ndarray  # (H, W, 3) sRGB
    albedo: np.ndarray  # (H, W, 3) linear, and relative to the street's typical surface
    intensity: np.ndarray  # (H, W) corrected and filled in; black far from any return
    guessed: bool = False  # there was no scan, so the network had only the photo

    @property
    def shade(self) -> np.ndarray:
        """(H, W, 3) linear. It passes 1 in bright sun."""
        return to_linear(self.photo) / self.albedo

    def save(self, out: File, name: str) -> None:
        """Write `<name>_albedo.png`, `_shade.png`, `_shade.json`, `_intensity.png` and an overview.

        In linear light, the photo is the albedo times the shade times the JSON's `scale`.
        """
        albedo = as_float(quantise(to_srgb(self.albedo)))
        shade = to_linear(self.photo) / to_linear(albedo)  # which so makes up for the rounding
        scale, white = (
            max(float(value), 1e-6)
            for value in (shade.max(), np.percentile(shade[::4, ::4], WHITE_SHADE_PERCENTILE))
        )
        tiles = [
            shrink_to(to_rgb(p), OVERVIEW_TILE_PX) for p in (self.photo, self.intensity, albedo)
        ]
        tiles.append(to_srgb(shrink_to(shade, OVERVIEW_TILE_PX) / white))
        albedo_file, shade_file, intensity_file, overview_file, about = output_files(
            Path(out), name
        )
        write_image(albedo_file, albedo)
        write_image(shade_file, to_srgb(shade / scale), bits=16)
        write_image(intensity_file, self.intensity)
        write_image(overview_file, np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])]))
        write_atomically(about, json.dumps({"scale": scale, "guessed": self.guessed}).encode())


def decompose(
    frame: Frame,
    method: AlbedoMethod = "shade",
    weights: File | None = None,
    cache: File | None = None,
) -> Decomposition:
    """Separate albedo from shade. `cache` keeps the densified intensity.

    `weights` imply iid-li, and so does a frame with no scan.
    """
    if method not in ("shade", "iid-li"):
        raise UsageError(f"{method}: not a method; choose shade or iid-li")
    photo, scan = frame.read_corrected()
    if scan and method == "shade" and not weights:
        albedo = unshaded(photo, scan)
    else:
        # PyTorch takes longer to import than the default method takes to run.
        from treadbase.scenes.iidli.inference import learned_albedo, load_iid_li, model_inputs

        network = load_iid_li(Path(weights) if weights else None)
        given = model_inputs(network, photo, scan, Path(cache) if cache else None)
        albedo = learned_albedo(network, photo, given)
    intensity = intensity_picture(*scan) if scan else np.zeros_like(photo[..., 0])
    return Decomposition(photo, albedo, intensity, guessed=scan is None)


def output_files(out: Path, name: str) -> list[Path]:
    """What `Decomposition.save` writes."""
    return [out / f"{name}_{ending}" for ending in OUTPUTS]


def refuse_to_overwrite(frame: Frame, out: Path, name: str) -> None:
    """An intensity picture may be named just as the output is."""
    written = {path.resolve() for path in output_files(out, name)}
    for path in frame.files:
        if path.resolve() in written:
            raise UsageError(f"{path}: it would be overwritten; choose another --out")
