"""Photo in, prediction out: the outliner stands the sole up, and a decomposer reads its relief."""

import threading
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from treadbase.formats.images import blur_within
from treadbase.networks.runtime import fast_precision, to_batch, to_image
from treadbase.networks.weights import load_network
from treadbase.shipped import DECOMPOSER, OUTLINER, predictor_digest
from treadbase.soles.augmentation import Maps, averaged
from treadbase.soles.authors_net import AuthorsDecomposer, is_checkpoint, read_checkpoint
from treadbase.soles.contact_net import ContactNet
from treadbase.soles.integration import depth_from_normals, normals_of
from treadbase.soles.intrinsics import SoleNetwork, sole_view
from treadbase.soles.lighting import fitted_light
from treadbase.soles.outline import SoleOutline, drawn_outline, find_outlines
from treadbase.soles.outline_net import OutlineNet
from treadbase.soles.photos import Photo, as_photo
from treadbase.soles.prediction import Prediction
from treadbase.soles.shoerinsics import Decomposer
from treadbase.soles.slant import SoleShapes
from treadbase.soles.thresholds import adaptive_contact

# A print is doubtful if less of the sole than this touches the ground. A studded boot has 0.1.
LEAST_CONTACT = 0.05
# ... or if the network is undecided, its chance within UNDECIDED of a half, over this much of it.
MOST_UNDECIDED, UNDECIDED = 0.7, 0.25
# For normals, depth spans this much evenly. Its true scale would magnify a deep arch's noise.
RELIEF_MM = 4.0
SHARPENING, SOFTNESS_PX = 0.8, 1.5  # chosen on 20 real marks

DECOMPOSERS: tuple[type[SoleNetwork], ...] = (ContactNet, Decomposer, AuthorsDecomposer)
_loading = threading.Lock()  # Or every thread of a batch would load a copy at once.


@dataclass(frozen=True)
class Predictor:
    """The networks to predict with. Call it on a file, an array, an image or a tensor."""

    weights: Path = DECOMPOSER
    outliner: Path = OUTLINER
    variants: int = 1  # 24 for the paper's test-time augmentation, 4 for flips, 2 for a half turn
    any_view: bool = False  # take a picture even if it does not look like a sole

    def __call__(self, photo: Photo) -> Prediction:
        """The prediction for the photo's clearest sole, in the standard frame."""
        pixels = as_photo(photo)
        return self.decompose(pixels, self.outline(pixels))

    @property
    def digest(self) -> str:
        """Changes whenever the weights, or the code that runs them, would change a prediction."""
        return predictor_digest(Path(self.weights), Path(self.outliner))

    @property
    def network(self) -> SoleNetwork:
        """The decomposer."""
        with _loading:
            return _decomposer(Path(self.weights), self.digest)

    @property
    def shapes(self) -> SoleShapes:
        """The spread of real soles' shapes, which the outliner learned."""
        return _outliner(self.outliner, self.digest).shapes

    def outlines(self, photo: Photo) -> list[SoleOutline]:
        """Each sole in the photo, such as the two of a pair, with the clearest first."""
        network = _outliner(self.outliner, self.digest)
        return find_outlines(as_photo(photo), network, any_view=self.any_view)

    def outline(self, photo: Photo, drawn: np.ndarray | None = None) -> SoleOutline:
        """The clearest sole, or the one whose mask someone has `drawn` on the photo."""
        if drawn is None:
            return self.outlines(photo)[0]
        return drawn_outline(as_photo(photo), drawn, self.shapes)

    def decompose(self, photo: Photo, outline: SoleOutline) -> Prediction:
        """The prediction for one sole of the photo, in the standard frame."""
        standard, mask = outline.in_standard_frame(as_photo(photo)), outline.mask
        maps = averaged(self.run, sole_view(standard, mask), self.variants)
        light = int(maps["light"].argmax())
        if isinstance(self.network, ContactNet):
            # Its light's head stays near chance, and through the renderer that skews its normals.
            maps["normal"] = 0.5 + normals_of(-RELIEF_MM * maps["depth"]) / 2
            light = fitted_light(standard, maps["normal"], mask)
            maps["depth"] = _sharpened(maps["depth"], mask)
        for name in ("depth", "albedo", "normal"):
            maps[name] = np.clip(maps[name], 0, 1)
            maps[name][~mask] = 1
        contact = maps["contact"] if "contact" in maps else adaptive_contact(maps["depth"], mask)
        return Prediction(
            standard,
            mask,
            maps["depth"],
            (contact * mask).astype(np.float32),
            maps["albedo"],
            maps["normal"],
            light,
            outline.to_standard,
            doubts=(*outline.doubts, *_doubts_about_print(contact[mask])),
        )

    def with_depth(self, photo: Photo, outline: SoleOutline, depth: np.ndarray) -> Prediction:
        """The same, with someone else's (H, W) depth in 0..1, which lies on the photo.

        Its print comes from the paper's threshold.
        """
        pixels, mask = as_photo(photo), outline.mask
        standing = np.where(mask, outline.map_in_standard_frame(depth, pixels.shape), 1)
        contact = adaptive_contact(standing, mask).astype(np.float32)
        doubts = *outline.doubts, *_doubts_about_print(contact[mask])
        sole = self.decompose(pixels, outline)
        return replace(sole, depth=standing.astype(np.float32), contact=contact, doubts=doubts)

    @torch.inference_mode()
    def run(self, view: np.ndarray) -> Maps:
        """One forward pass on a `sole_view`."""
        network, batch = self.network, to_batch([view])
        with fast_precision():
            parts = network(batch)
        if network.settings["integrate"]:
            depth = depth_from_normals(parts.normal, mask=batch[:, 3:4])
            parts = replace(parts, depth=depth, contact=None)
        maps = {name: to_image(getattr(parts, name)[0]) for name in ("depth", "albedo", "normal")}
        if parts.contact is not None:
            maps["contact"] = to_image(parts.contact[0].sigmoid())
        return maps | {"light": parts.light[0].cpu().numpy()}


def predict(photo: Photo, predictor: Predictor | None = None) -> Prediction:
    """Depth, print, mask, albedo, normals and light, lying on a photo.

    The photo is a file, a PIL image, or an array or a tensor: grey or RGB, of 8 or 16 bits or in
    0..1. Only predictions in the standard frame can be fused, so for that call a `Predictor`.
    """
    pixels = as_photo(photo)
    return (predictor or Predictor())(pixels).on_photo(pixels)


def load_decomposer(path: Path) -> SoleNetwork:
    """From `treadbase train`, or from the ShoeRinsics authors' checkpoint as they released it."""
    return read_checkpoint(path) if is_checkpoint(path) else load_network(path, *DECOMPOSERS)


def _sharpened(depth: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The network gives the mean of what the depth might be, whose edges are softer than any's."""
    return depth + SHARPENING * (depth - blur_within(depth, mask, SOFTNESS_PX))


def _doubts_about_print(contact: np.ndarray) -> list[str]:
    if np.mean(contact > 0.5) < LEAST_CONTACT:
        return ["hardly any tread was found"]
    if np.mean(np.abs(contact - 0.5) < UNDECIDED) > MOST_UNDECIDED:
        return ["it is unclear which parts touch the ground"]
    return []


# The digest is part of each key, so that a file which is trained anew is loaded anew.
@cache
def _decomposer(path: Path, digest: str) -> SoleNetwork:
    return load_decomposer(path)


@cache
def _outliner(path: Path, digest: str) -> OutlineNet:
    return load_network(path, OutlineNet)
