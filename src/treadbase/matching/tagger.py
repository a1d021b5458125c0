"""Which patterns each third of a tread shows.

A small head gives each 9 mm cell of the backbone's third stage a chance for each word. A zone
bears a word if enough of its cells surely show it.
"""

from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import nn

from treadbase.matching.features import reference_picture, stages_of
from treadbase.matching.tags import WORDS, ZONES
from treadbase.networks import backbone
from treadbase.networks.weights import Network, load_network

STAGES = 3
CHANNELS = backbone.WIDTHS[STAGES - 1]

# Chances are raised to this power, so that many doubtful cells count for less than a few sure ones.
SURENESS = 2
# How many sure cells a word needs, of a zone's hundred or so. They were chosen on 73 real designs.
CELLS_NEEDED = {
    "zigzag": 9,
    "wave": 13,
    "circle": 4,
    "rings": 4.5,
    "bar": 9.5,
    "block": 13.5,
    "lattice": 15,
    "hexagon": 13,
    "stud": 3,
    "star": 5,
    "text": 1.8,
}
# Soles repeat their patterns, so the whole sole has this much say in each zone's count.
SAY_OF_THE_WHOLE = 0.3


class Tagger(Network):
    """From (..., channels) features to (..., words) log odds. Fitted by `train tagger`."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, hidden: int = 192) -> None:
        super().__init__(hidden=hidden)
        self.register_buffer("mean", torch.zeros(CHANNELS))
        self.register_buffer("spread", torch.ones(CHANNELS))
        self.head = nn.Sequential(
            nn.Linear(CHANNELS, hidden), nn.GELU(), nn.Linear(hidden, len(WORDS))
        )

    def forward(self, cells: torch.Tensor, kept: torch.Tensor | float = 1.0) -> torch.Tensor:
        """In training, `kept` drops channels out."""
        return self.head((cells.float() - self.mean) / self.spread * kept)


@cache
def load_tagger(weights: Path) -> Tagger:
    return load_network(weights, Tagger)


def backbone_maps(standard: np.ndarray) -> list[torch.Tensor]:
    """The backbone's first three stages, for a depth or a print in the standard frame."""
    return stages_of(reference_picture(standard))


def cells_of(maps: list[torch.Tensor]) -> torch.Tensor:
    """The (rows, columns, channels) features that the tagger reads."""
    return maps[STAGES - 1][0].permute(1, 2, 0)


@torch.inference_mode()
def tag_chances(cells: torch.Tensor, tagger: Tagger) -> np.ndarray:
    """For each of `TAGS`, a number in 0..1 that passes one half where the tag applies."""
    sure = tagger(cells).sigmoid() ** SURENESS
    counts = sure.reshape(len(ZONES), -1, len(WORDS)).sum(1).cpu().numpy()  # (zones, words)
    counts = counts ** (1 - SAY_OF_THE_WHOLE) * counts.mean(0) ** SAY_OF_THE_WHOLE
    return (counts / (counts + [CELLS_NEEDED[word] for word in WORDS])).ravel()
