"""Normals from a surface, and depth from normals (Frankot and Chellappa 1988).

Predicted slopes belong to no surface exactly. In the Fourier domain a derivative is a product, so
the surface whose slopes are nearest to them takes one division.
"""

import numpy as np
import torch

from treadbase.conventions import PX_PER_MM

LEAST_Z = 0.2  # A wall seen edge on would have an infinite slope.


def normals_of(height_mm: np.ndarray) -> np.ndarray:
    """(H, W, 3) unit vectors, from heights towards the camera in the standard frame."""
    down, right = np.gradient(height_mm * PX_PER_MM)
    normals = np.dstack([-right, down, np.ones_like(down)])
    return normals / np.linalg.norm(normals, axis=2, keepdims=True)


def depth_from_normals(normal: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """The integrable surface nearest to stored (N, 3, H, W) normals, as depth in 0..1."""
    x, y, z = (normal * 2 - 1).split(1, dim=1)
    right, down = (slope / z.clamp(min=LEAST_Z) * mask for slope in (x, -y))
    rows, columns = mask.shape[-2:]
    # Frequencies down (v) and across (u), in radians a pixel.
    v = 2 * torch.pi * torch.fft.fftfreq(rows, device=mask.device)[:, None]
    u = 2 * torch.pi * torch.fft.rfftfreq(columns, device=mask.device)
    spectrum = -1j * (u * torch.fft.rfft2(right) + v * torch.fft.rfft2(down))
    depth = torch.fft.irfft2(spectrum / (u**2 + v**2).clamp(min=1e-12), s=(rows, columns))
    low = depth.masked_fill(mask < 0.5, torch.inf).amin((2, 3), keepdim=True)
    high = depth.masked_fill(mask < 0.5, -torch.inf).amax((2, 3), keepdim=True)
    return torch.where(mask < 0.5, 1, (depth - low) / (high - low + 1e-6))
