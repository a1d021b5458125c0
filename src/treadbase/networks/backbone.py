"""Frozen ConvNeXt-T features (Liu et al. 2022), from its authors' ImageNet-22k weights.

The network is small enough to state here, which spares users timm and torchvision. A test holds it
to the ConvNeXt of `transformers`. The weights keep the names that timm gave them.
"""

import os
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open

from treadbase.errors import ModelError
from treadbase.networks.runtime import device, fast_dtype, moving_to_device
from treadbase.system.files import sha256_of

HUB_NAME = "timm/convnext_tiny.fb_in22k"
HUB_FILE = "model.safetensors"
# The hash pins the file. A commit would not do, since some mirrors hold only the branch.
SHA256 = "2b40f8d53b566a8c08c0c75f93ff5ac6fa33bd213afb27ee40766af7ffe5943b"
FILE_NAME = "convnext_tiny.fb_in22k.safetensors"  # in a folder that `treadbase models` wrote

WIDTHS = (96, 192, 384, 768)  # the channels of each stage
DEPTHS = (3, 3, 9, 3)  # the blocks of each stage
# ImageNet's statistics, averaged over its channels so that a grey picture stays grey.
PIXEL_MEAN = 0.45
PIXEL_SPREAD = 0.225

_OFFLINE_CURE = (
    "on a connected machine run `treadbase models FOLDER`, copy FOLDER here, "
    "and set TREADBASE_MODELS to it"
)
_loading = threading.Lock()


def backbone_file() -> Path:
    """From the folder in TREADBASE_MODELS if that is set, else from the Hugging Face hub."""
    if not (folder := os.environ.get("TREADBASE_MODELS")):
        return _from_hub()
    path = Path(folder) / FILE_NAME
    if not _is_sound(path):
        raise ModelError(f"{path} is {'damaged' if path.exists() else 'missing'}; {_OFFLINE_CURE}")
    return path


def _from_hub() -> Path:
    """Once a sound file is in the cache, the hub is never contacted again."""
    from huggingface_hub import constants, hf_hub_download

    snapshots = Path(constants.HF_HUB_CACHE, f"models--{HUB_NAME.replace('/', '--')}", "snapshots")
    if cached := next(filter(_is_sound, snapshots.glob(f"*/{HUB_FILE}")), None):
        return cached
    try:
        # Unless it is forced, the client hands back a damaged copy, and retries at length offline.
        path = Path(hf_hub_download(HUB_NAME, HUB_FILE, force_download=True))
        if not _is_sound(path):
            raise ValueError(f"{path} does not have the expected hash")
    except Exception as error:  # The hub's errors share no base class.
        raise ModelError(
            f"the model {HUB_NAME} could not be downloaded; {_OFFLINE_CURE}"
        ) from error
    return path


def _is_sound(path: Path) -> bool:
    return path.is_file() and sha256_of(path) == SHA256


@cache
def _weights() -> dict[str, torch.Tensor]:
    with safe_open(backbone_file(), "pt") as file, torch.inference_mode(False):
        names = file.keys()
        weights = {name: file.get_tensor(name) for name in names if not name.startswith("head")}
        # Each block ends by scaling its channels, which its last layer can do for nothing.
        for name in [name for name in weights if name.endswith("gamma")]:
            gamma, layer = weights.pop(name), name.replace("gamma", "mlp.fc2")
            weights[f"{layer}.weight"] = weights[f"{layer}.weight"] * gamma[:, None]
            weights[f"{layer}.bias"] = weights[f"{layer}.bias"] * gamma
        with moving_to_device():
            return {name: weight.to(device(), fast_dtype()) for name, weight in weights.items()}


@torch.no_grad()
def backbone_features(images: torch.Tensor, depths: tuple[int, ...] = DEPTHS) -> list[torch.Tensor]:
    """An (N, channels, H / stride, W / stride) map for each stage, at strides 4, 8, 16 and 32.

    `images` are (N, 1 or 3, H, W) in 0..1. `depths` says how many stages to run, and how many
    blocks of each.
    """
    with _loading:
        layers = _Layers(_weights())
    with torch.autocast(device().type, enabled=False):
        rgb = ((images - PIXEL_MEAN) / PIXEL_SPREAD).to(fast_dtype()).expand(-1, 3, -1, -1)
        cells = layers.stem(rgb.permute(0, 2, 3, 1).contiguous())
        maps = []
        for stage, depth in enumerate(depths):
            if stage:
                cells = layers.downsample(cells, f"stages.{stage}.downsample")
            for block in range(depth):
                cells = layers.block(cells, f"stages.{stage}.blocks.{block}")
            maps.append(cells.permute(0, 3, 1, 2))
    return maps


@dataclass(frozen=True)
class _Layers:
    """ConvNeXt's parts. Each takes and gives (N, H, W, C), which its norms and MLPs need."""

    weights: dict[str, torch.Tensor]

    def stem(self, pixels: torch.Tensor) -> torch.Tensor:
        return self._norm(self._conv(pixels, "stem.0", stride=4), "stem.1")

    def downsample(self, cells: torch.Tensor, name: str) -> torch.Tensor:
        return self._conv(self._norm(cells, f"{name}.0"), f"{name}.1", stride=2)

    def block(self, cells: torch.Tensor, name: str) -> torch.Tensor:
        """Each channel is filtered over 7 x 7 cells, and then an MLP mixes the channels."""
        filtered = self._conv(cells, f"{name}.conv_dw", padding=3, groups=cells.shape[-1])
        normalised = self._norm(filtered, f"{name}.norm")
        hidden = F.gelu(F.linear(normalised, *self._weight_and_bias(f"{name}.mlp.fc1")))
        return cells + F.linear(hidden, *self._weight_and_bias(f"{name}.mlp.fc2"))

    def _conv(
        self, cells: torch.Tensor, name: str, stride: int = 1, padding: int = 0, groups: int = 1
    ) -> torch.Tensor:
        kernel, bias = self._weight_and_bias(name)
        maps = F.conv2d(cells.permute(0, 3, 1, 2), kernel, bias, stride, padding, groups=groups)
        return maps.permute(0, 2, 3, 1)

    def _norm(self, cells: torch.Tensor, name: str) -> torch.Tensor:
        return F.layer_norm(cells, cells.shape[-1:], *self._weight_and_bias(name), eps=1e-6)

    def _weight_and_bias(self, name: str) -> tuple[torch.Tensor, torch.Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
