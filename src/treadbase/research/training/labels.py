"""Labels that say which regions of a real sole touch the ground.

A label is a grey picture that lies on its photo, at any size, and is named by the photo's hash.
A true print is a label too: black is a pad, and white a hollow.
"""

from pathlib import Path

import numpy as np

from treadbase.system.files import sha256_of

# What each grey means. Tread is on the top level, with a pattern so fine that it is not drawn.
GREYS = {"pad": 0, "tread": 85, "unknown": 170, "hollow": 255}
KNOWN = ("pad", "tread", "hollow")
# A label drawn by region is right about the level, but passes over sipes and small lugs.
LABEL_TRUST = 0.5


def label_name(photo: Path) -> str:
    """The name of a photo's label, and of its files in a training folder."""
    return name_by_hash(sha256_of(photo))


def name_by_hash(sha256: str) -> str:
    """The same, for a photo whose hash is known."""
    return f"{sha256[:16]}.png"


def shares_of(label: np.ndarray) -> np.ndarray:
    """A grey label in 0..1 as (H, W, 3): 1 where it is a pad, tread or a hollow."""
    greys = np.array([*GREYS.values()], np.float32) / 255
    nearest = np.abs(label[..., None] - greys).argmin(2)
    return np.dstack([nearest == [*GREYS].index(kind) for kind in KNOWN]).astype(np.float32)


def label_of(shares: np.ndarray) -> np.ndarray:
    """The inverse of `shares_of`. Where no kind has over half, the label is unknown."""
    greys = np.array([GREYS[kind] for kind in KNOWN])[shares.argmax(2)]
    return np.where(shares.max(2) > 0.5, greys, GREYS["unknown"]) / 255


def with_guess(shares: np.ndarray, contact: np.ndarray) -> np.ndarray:
    """A label's shares, with an (H, W) chance of contact for the detail that it leaves out."""
    pad, _, hollow = np.moveaxis(shares, 2, 0)
    chance = contact + LABEL_TRUST * (pad * (1 - contact) - hollow * contact)
    return np.dstack([chance, np.zeros_like(chance), 1 - chance])
