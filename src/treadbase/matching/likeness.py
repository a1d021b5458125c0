"""How alike two references' treads are, for grouping colourways and for browsing."""

import numpy as np
import torch

from treadbase.matching.fine import unshifted_scores
from treadbase.matching.layout import STORED_UNIT, Description
from treadbase.networks.runtime import device, fast_dtype

# A signature is the mean of the strongest coarse channels over each part of a sole: in each of
# some bands from toe to heel, the columns at its sides and those down its middle.
BANDS, CHANNELS = 8, 24
SIDE_AND_MIDDLE = slice(2, 5), slice(5, 9)
SIGNATURE_SIZE = BANDS * len(SIDE_AND_MIDDLE) * CHANNELS


def signature(feet: tuple[Description, Description]) -> np.ndarray:
    """A short vector, the same for either foot, whose dot products shortlist likely twins."""
    both = np.sum([foot.coarse[..., -CHANNELS:] for foot in feet], axis=0, dtype=np.float32)
    bands = np.array_split(both, BANDS)
    vector = np.ravel([band[:, part].mean((0, 1)) for band in bands for part in SIDE_AND_MIDDLE])
    return vector / (np.linalg.norm(vector) + 1e-6)


@torch.inference_mode()
def likeness(feet: tuple[Description, Description], others: np.ndarray) -> np.ndarray:
    """For each of the others' fine features: about 1 for the same picture, 0.3 for a stranger."""

    def scores(foot: Description, references: np.ndarray) -> np.ndarray:
        as_mark = torch.from_numpy(foot.fine).transpose(1, 2).to(device(), fast_dtype())
        return unshifted_scores(references, as_mark / STORED_UNIT)

    own, other_foot = feet
    with_itself, *with_others = scores(own, np.concatenate([own.fine[None], others]))
    return np.maximum(with_others, scores(other_foot, others)) / (with_itself + 1e-6)
