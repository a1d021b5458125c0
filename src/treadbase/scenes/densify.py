"""LiDAR intensity densification (LID): a deep image prior that must also draw the photo.

One untrained network is fitted to each frame. The photo's edges shape the features that fill the
holes between returns. Without the photo, it is the plain prior of Ulyanov et al. (2018).
"""

import hashlib
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from treadbase.files import write_atomically
from treadbase.networks.blocks import Decoder, Encoder
from treadbase.networks.runtime import device, fast_precision, to_batch, to_image
from treadbase.networks.weights import on_device


@dataclass(frozen=True)
class Prior:
    widths: tuple[int, ...] = (16, 16, 32, 32)
    noise_channels: int = 8
    steps: int = 120
    rate: float = 0.02
    guided: bool = True


PRIORS = {"small": Prior(), "paper": Prior((128,) * 5, 32, 6000, 0.01)}


def densify(
    photo: np.ndarray,
    sparse: np.ndarray,
    known: np.ndarray,
    prior: Prior,
    cache: Path | None = None,
) -> np.ndarray:
    """Intensity in 0..1 at every pixel. With `cache`, the same inputs are fitted only once."""
    key = hashlib.sha256(
        b"".join(
            [repr((prior, known.shape)).encode(), *(a.tobytes() for a in (photo, sparse, known))]
        )
    )
    path = cache / f"{key.hexdigest()[:32]}.npy" if cache else None
    if path and path.exists():
        return np.load(path)
    dense = _fit(photo, sparse, known, prior)
    if path:
        np.save(file := io.BytesIO(), dense)
        write_atomically(path, file.getvalue())
    return dense


@torch.inference_mode(False)
@torch.enable_grad()
def _fit(photo: np.ndarray, sparse: np.ndarray, known: np.ndarray, prior: Prior) -> np.ndarray:
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        encoder, decoder = Encoder(prior.noise_channels, prior.widths), Decoder(prior.widths)
        network = on_device(
            nn.Sequential(encoder, decoder, nn.Conv2d(prior.widths[0], 4, 1), nn.Sigmoid())
        )
    random = torch.Generator().manual_seed(0)
    # Smooth noise: in a short fit, white noise would show through between the returns.
    coarse = torch.rand(
        1, prior.noise_channels, *(side // 3 + 2 for side in known.shape), generator=random
    )
    noise = F.interpolate(coarse / 10, known.shape, mode="bilinear").to(
        device(), memory_format=torch.channels_last
    )
    jitters = torch.randn(4, *noise.shape, generator=random).to(device()) * 0.003
    colours, intensity, mask = (to_batch([image]) for image in (photo, sparse, known))
    optimiser = torch.optim.Adam(network.parameters(), prior.rate)
    mean = torch.zeros_like(intensity)
    for step in range(prior.steps):
        with fast_precision():
            drawn = network(noise + jitters[step % len(jitters)]).float()
        loss = ((drawn[:, 3:] - intensity) ** 2 * mask).sum() / mask.sum()
        if prior.guided:
            loss = loss + F.mse_loss(drawn[:, :3], colours)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        mean.lerp_(drawn[:, 3:].detach(), max(1 / (step + 1), 0.1))
    return to_image(mean[0])
