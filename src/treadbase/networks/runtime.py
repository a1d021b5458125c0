"""Where networks run, and in what precision."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch

from treadbase.errors import ModelError


@cache
def device() -> torch.device:
    """An NVIDIA GPU if there is one. Under torchrun, each process takes its own."""
    if torch.cuda.is_available():
        if os.environ.get("TREADBASE_PRECISION") == "float32":
            torch.backends.cudnn.allow_tf32 = False  # Convolutions would keep only ten bits.
        return torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
    return torch.device("cpu")


@cache
def fast_dtype() -> torch.dtype:
    """bfloat16 where the processor has it; emulated, it is far slower than float32."""
    if device().type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu.get_capabilities().get("avx512_bf16", False)
    wanted = os.environ.get("TREADBASE_PRECISION") != "float32"
    return torch.bfloat16 if native and wanted else torch.float32


@cache
def has_fast_bytes() -> bool:
    """Whether 8-bit matrix products are at least twice as fast here as those of `fast_dtype`."""
    native = device().type == "cpu" and torch.cpu.get_capabilities().get("avx512_vnni", False)
    return native and os.environ.get("TREADBASE_PRECISION") != "float32"


def fast_precision() -> torch.autocast:
    """A block in which networks run in `fast_dtype`, while their weights stay in float32."""
    wanted = fast_dtype() == torch.bfloat16
    # With its cache, a network that is updated inside the block would keep its first weights.
    return torch.autocast(device().type, torch.bfloat16, enabled=wanted, cache_enabled=False)


@contextmanager
def moving_to_device() -> Iterator[None]:
    """The first use of a GPU is where a full one or a wrong driver shows."""
    try:
        yield
    except RuntimeError as error:
        if device().type != "cuda":
            raise
        cause = str(error).partition("\n")[0]
        cure = "set CUDA_VISIBLE_DEVICES=-1 to work without it"
        raise ModelError(f"the GPU cannot be used ({cause}); {cure}") from error


def to_batch(images: list[np.ndarray]) -> torch.Tensor:
    """(H, W) or (H, W, C) arrays as one (N, C, H, W) tensor on the device, channels last."""
    stack = torch.from_numpy(np.stack([np.atleast_3d(image) for image in images], dtype=np.float32))
    return stack.to(device()).permute(0, 3, 1, 2)


def to_image(tensor: torch.Tensor) -> np.ndarray:
    """A (C, H, W) tensor as an (H, W) or (H, W, C) array."""
    return np.ascontiguousarray(tensor.detach().float().permute(1, 2, 0).squeeze(2).cpu().numpy())
