"""Photo in, prediction out."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch

from treadbase.errors import ModelError
from treadbase.files import sha256_of
from treadbase.images import blur, read_image
from treadbase.networks.runtime import fast_precision, to_batch, to_image
from treadbase.networks.weights import SHIPPED, load_network
from treadbase.soles.augmentation import Maps, averaged
from treadbase.soles.contact_net import ContactNet
from treadbase.soles.intrinsics import sole_view
from treadbase.soles.outline import Outline, find_outline
from treadbase.soles.outline_net import OutlineNet
from treadbase.soles.prediction import Prediction
from treadbase.soles.shading import with_shading
from treadbase.soles.shoerinsics import Decomposer
from treadbase.soles.thresholds import adaptive_contact

DECOMPOSER, OUTLINER = SHIPPED / "decomposer.safetensors", SHIPPED / "outliner.safetensors"


@dataclass(frozen=True)
class Predictor:
    weights: Path = DECOMPOSER
    outliner: Path = OUTLINER
    variants: int = 1  # 24 for the paper's test-time augmentation, 4 for flips alone
    any_view: bool = False  # take a picture even if it does not look like a sole

    def __call__(self, photo: np.ndarray) -> Prediction:
        """The prediction in the standard frame."""
        return self.decompose(photo, self.outline(photo))

    @property
    def digest(self) -> str:
        """Changes whenever the predictions would."""
        parts = f"{_digest(self.weights)} {_digest(self.outliner)} {self.variants}"
        return hashlib.sha256(parts.encode()).hexdigest()[:16]

    @property
    def network(self) -> ContactNet | Decomposer:
        return _decomposer(self.weights, _digest(self.weights))

    def outline(self, photo: np.ndarray) -> Outline:
        network = _outliner(self.outliner, _digest(self.outliner))
        return find_outline(photo, network, any_view=self.any_view)

    def decompose(self, photo: np.ndarray, outline: Outline) -> Prediction:
        standing, mask = outline.stand(photo), outline.mask
        maps = averaged(self.run, sole_view(standing, mask), self.variants)
        if "contact" in maps:
            maps["contact"] = with_shading(maps["contact"], standing, mask)
            # Where shading overrules the network, the relief must follow the print.
            maps["depth"] += (blur(1 - maps["contact"], 1) - maps["depth"]) / 3
        for name in ("depth", "albedo", "normal"):
            np.clip(maps[name], 0, 1, out=maps[name])[~mask] = 1
        contact = maps["contact"] if "contact" in maps else adaptive_contact(maps["depth"], mask)
        return Prediction(
            standing,
            mask,
            maps["depth"],
            (contact * mask).astype(np.float32),
            maps["albedo"],
            maps["normal"],
            int(maps["light"].argmax()),
            outline.to_standard,
        )

    @torch.inference_mode()
    def run(self, view: np.ndarray) -> Maps:
        """One forward pass."""
        with fast_precision():
            parts = self.network(to_batch([view]))
        maps = {name: to_image(getattr(parts, name)[0]) for name in ("depth", "albedo", "normal")}
        if parts.contact is not None:
            maps["contact"] = to_image(parts.contact[0].sigmoid())
        return maps | {"light": parts.light[0].cpu().numpy()}


def predict(photo: Path | str | np.ndarray, predictor: Predictor | None = None) -> Prediction:
    """Depth, print, mask, albedo and normals, registered to a photo: a file, or RGB in 0..1."""
    pixels = photo if isinstance(photo, np.ndarray) else read_image(Path(photo))
    if pixels.dtype.kind == "u":
        pixels = pixels.astype(np.float32) / np.iinfo(pixels.dtype).max
    return (predictor or Predictor())(pixels).registered(pixels)


def _digest(path: Path) -> str:
    if not path.is_file():
        raise ModelError(f"{path}: no such weights file")
    return _digest_at(path, path.stat().st_mtime_ns)


@cache
def _digest_at(path: Path, modified_ns: int) -> str:
    return sha256_of(path)


@cache
def _decomposer(path: Path, digest: str) -> ContactNet | Decomposer:
    kinds: tuple[type[ContactNet | Decomposer], ...] = (ContactNet, Decomposer)
    return load_network(path, *kinds)


@cache
def _outliner(path: Path, digest: str) -> OutlineNet:
    return load_network(path, OutlineNet)
