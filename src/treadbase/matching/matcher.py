"""The fitted parts of a search, as one object that every search is given."""

from dataclasses import astuple, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from treadbase import shipped
from treadbase.formats.images import read_image
from treadbase.marks.finder import Finder
from treadbase.matching import features
from treadbase.matching.features import Projections, Raw
from treadbase.matching.layout import Description
from treadbase.matching.rule import Rule
from treadbase.matching.steering import Steering
from treadbase.matching.texture import Texture, chequered
from treadbase.networks.weights import load_network

DECOYS = shipped.SAMPLES / "decoys"


@dataclass(frozen=True)
class Matcher:
    """Names its weights, which `treadbase train` writes, and loads each when it is first used."""

    projections_file: Path = shipped.PROJECTIONS  # describes marks and references
    finder_file: Path = shipped.FINDER  # finds the marks in a scene photo
    verdict_file: Path = shipped.VERDICT  # says which of the leaders stand out
    texture_file: Path = shipped.TEXTURE  # compares kinds of pattern
    steering_file: Path = shipped.STEERING  # turns a mark's features
    ruler_file: Path = shipped.RULER  # recognises a ruler
    links_file: Path = shipped.LINKS  # weighs the measures of a pair of marks

    @property
    def digest(self) -> str:
        """What was derived under another must be derived again."""
        files = self.projections_file, self.texture_file, self.finder_file, self.ruler_file
        return shipped.matcher_digest(*files)

    @property
    def finder(self) -> Finder:
        return Finder(self.finder_file, self.ruler_file)

    def describes_like(self, other: "Matcher") -> bool:
        """Whether this one's marks can be compared with the other's references."""
        ours, theirs = (
            [*one.projections.buffers(), one.texture.reference_mean, one.texture.projection]
            for one in (self, other)
        )
        return all(map(torch.equal, ours, theirs))

    @cached_property
    def projections(self) -> Projections:
        return load_network(self.projections_file, Projections)

    @cached_property
    def steering(self) -> Steering:
        return load_network(self.steering_file, Steering)

    @cached_property
    def texture(self) -> Texture:
        return load_network(self.texture_file, Texture)

    @cached_property
    def rule(self) -> Rule:
        return load_network(self.verdict_file, Rule)

    @cached_property
    def decoys(self) -> list[Description]:
        """Generated treads, which show a small library what chance agreement looks like."""
        prints = (read_image(path, grey=True) for path in sorted(DECOYS.glob("*.png")))
        return [self.describe(standard)[0] for standard in prints]

    def describe(self, standard: np.ndarray) -> tuple[Description, Description]:
        """The description of a print in the standard frame, and that of the other foot's."""
        return self.describe_raw(Raw.of(features.reference_picture(standard)))

    @torch.inference_mode()
    def describe_raw(self, raw: Raw) -> tuple[Description, Description]:
        """The same, once the backbone has seen the print."""
        windows = self.texture.of_reference(chequered(raw.windows))
        return features.describe(raw.cells, windows, self.projections)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the files travel to a cluster's workers, and not what has been loaded from them."""
        return Matcher, astuple(self)
