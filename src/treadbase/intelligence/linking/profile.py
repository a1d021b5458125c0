"""All that linking keeps of a mark, a known shoe or a reference.

A profile is derived from case material, so its owner stores it with the case and erases it with
the case. Nothing here needs torch.
"""

import io
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from treadbase.formats.images import as_float, quantise
from treadbase.matching.layout import SHAPES, Description, Part

# A print is clean and whole: a known shoe's, or a reference's.
Kind = Literal["mark", "print"]
KEPT_DESIGNS = 20


@dataclass(frozen=True, eq=False)
class Candidates:
    """The leading designs of a library search, best first, each by its best reference."""

    references: np.ndarray  # their ids
    scores: np.ndarray
    stands_out: np.ndarray
    matrices: np.ndarray  # (design, 3, 3): from the reference's original pixels to the item's
    inverted: np.ndarray
    among: int  # how many designs were searched

    @classmethod
    def none(cls) -> "Candidates":
        """For an item that no library has been asked about."""
        neither = np.zeros(0, bool)
        return cls(np.zeros(0, int), np.zeros(0), neither, np.zeros((0, 3, 3)), neither, 0)


@dataclass(frozen=True, eq=False)
class Summary:
    """The part of a profile that every comparison reads, and so is held in memory."""

    texture: np.ndarray
    sketch: np.ndarray
    coarse: np.ndarray
    references: np.ndarray  # as in `Candidates`
    scores: np.ndarray
    stands_out: np.ndarray
    among: int
    scale_is_assumed: bool

    @classmethod
    def from_bytes(cls, content: bytes) -> "Summary":
        """Read what `Profile.summary_bytes` wrote, or that much of a whole profile."""
        arrays = np.load(io.BytesIO(content))
        return cls(*(arrays[field.name] for field in fields(cls)))


@dataclass(frozen=True, eq=False)
class Profile:
    """The picture is at the matcher's scale, in a reference's frame, with its long side up."""

    kind: Kind
    picture: np.ndarray  # (row, column) grey
    usable: np.ndarray
    from_original: np.ndarray  # from the file's pixels to the picture's
    description: Description
    candidates: Candidates
    scale_is_assumed: bool = False  # It has no ruler, or one whose unit is uncertain.

    def summary_bytes(self) -> bytes:
        """What an `Index` holds."""
        everything = vars(self) | vars(self.description) | vars(self.candidates)
        return _packed(**{field.name: everything[field.name] for field in fields(Summary)})

    def to_bytes(self) -> bytes:
        """The whole profile, which an `Index` loads only for the few that come close."""
        return _packed(
            kind=np.array(self.kind),
            picture=quantise(self.picture),
            usable=self.usable,
            from_original=self.from_original,
            scale_is_assumed=np.array(self.scale_is_assumed),
            **vars(self.description),
            **vars(self.candidates),
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> "Profile":
        """Read what `to_bytes` wrote."""
        arrays = np.load(io.BytesIO(content))
        return cls(
            arrays["kind"].item(),
            as_float(arrays["picture"]),
            arrays["usable"],
            arrays["from_original"],
            Description(*(arrays[part] for part in SHAPES)),
            Candidates(*(arrays[field.name] for field in fields(Candidates))),
            bool(arrays["scale_is_assumed"]),
        )


def stored_part(content: bytes, part: Part) -> np.ndarray:
    """That one array of a profile's bytes, without unpacking the rest."""
    return np.load(io.BytesIO(content))[part]


def _packed(**arrays: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **arrays)
    return file.getvalue()
