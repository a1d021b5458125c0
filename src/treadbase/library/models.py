"""Which weights a library works with: for each part, a shipped set's file or a lab's own."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, astuple, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from treadbase import shipped
from treadbase.errors import ModelError
from treadbase.library.records import Kind

if TYPE_CHECKING:
    from treadbase.matching.matcher import Matcher
    from treadbase.soles.predictor import Predictor


@dataclass(frozen=True)
class Models:
    """A weights file for each part. Only `predictor` and `matcher` need torch."""

    decomposer: Path = shipped.DECOMPOSER
    outliner: Path = shipped.OUTLINER
    tagger: Path = shipped.TAGGER
    projections: Path = shipped.PROJECTIONS
    steering: Path = shipped.STEERING
    texture: Path = shipped.TEXTURE
    finder: Path = shipped.FINDER
    ruler: Path = shipped.RULER
    verdict: Path = shipped.VERDICT
    links: Path = shipped.LINKS

    @property
    def matcher_digest(self) -> str:
        return shipped.matcher_digest(self.projections, self.texture, self.finder, self.ruler)

    def describe(self) -> str:
        """Whose they are, for a report."""
        parts_by_source = defaultdict[str, list[str]](list)
        for part, file in asdict(self).items():
            parts_by_source[_source_of(file)].append(part)
        *others, commonest = sorted(parts_by_source, key=lambda name: len(parts_by_source[name]))
        exceptions = [f"{', '.join(parts_by_source[name])}: {name}" for name in others]
        return "; ".join([commonest[0].upper() + commonest[1:], *exceptions])

    def maker(self, kind: Kind) -> str:
        """The digests of the models that derive from this kind of original, the matcher's first."""
        digests = [self.matcher_digest]
        if kind == "photo":
            digests.append(shipped.predictor_digest(self.decomposer, self.outliner))
        return " ".join([*digests, shipped.tagger_digest(self.tagger)])

    def predictor(self) -> "Predictor":
        from treadbase.soles.predictor import Predictor

        return Predictor(self.decomposer, self.outliner)

    def matcher(self) -> "Matcher":
        return _matcher(self)


# For each part, the library's setting. It holds the hash of a lab's own file, or a shipped set's
# name, and is empty for the research set.
SETTINGS = {part.name: f"weights {part.name}" for part in fields(Models)}
SETTINGS["decomposer"] = "weights"  # as libraries have always stored it


def shipped_file(part: str, set_name: str) -> Path:
    return shipped.SETS[set_name] / getattr(Models, part).name


def shipped_set_with(part: str, content: bytes) -> str | None:
    """The name of the set whose file for this part has these bytes."""
    holding = (name for name in shipped.SETS if shipped_file(part, name).read_bytes() == content)
    return next(holding, None)


def files_of(path: Path) -> dict[str, Path]:
    """By part: one file of weights, or each that a folder from `train all` holds."""
    if not path.is_dir():
        return {part_in(path): path}
    named = [path / file.name for file in astuple(Models())]
    if not (found := [file for file in named if file.exists()]):
        raise ModelError(f"{path}: it holds no weights; name the weights folder of `train all`")
    return {part_in(file): file for file in found}


def part_in(path: Path) -> str:
    """Which of the `Models` a weights file is. Any other file is refused."""
    from treadbase.marks.finder_net import FinderNet
    from treadbase.marks.ruler_net import RulerNet
    from treadbase.matching.features import Projections
    from treadbase.matching.rule import Rule
    from treadbase.matching.steering import Steering
    from treadbase.matching.tagger import Tagger
    from treadbase.matching.texture import Texture
    from treadbase.networks.weights import Network, load_network
    from treadbase.soles.authors_net import is_checkpoint
    from treadbase.soles.outline_net import OutlineNet
    from treadbase.soles.predictor import DECOMPOSERS, load_decomposer

    if path.suffix.lower() == shipped.LINKS.suffix:
        _check_links(path)
        return "links"
    if is_checkpoint(path):
        load_decomposer(path)  # which refuses a checkpoint of any other network
        return "decomposer"
    parts: dict[type[Network], str] = {
        **dict.fromkeys(DECOMPOSERS, "decomposer"),
        OutlineNet: "outliner",
        Tagger: "tagger",
        Projections: "projections",
        Steering: "steering",
        Texture: "texture",
        FinderNet: "finder",
        RulerNet: "ruler",
        Rule: "verdict",
    }
    return parts[type(load_network(path, *parts))]


def _source_of(file: Path) -> str:
    for name, folder in shipped.SETS.items():
        if file.parent == folder:
            return f"the {name} set, {shipped.TERMS[name]}"
    return "the lab's own"


def _check_links(path: Path) -> None:
    """It must weigh the measures that the shipped file does."""

    def terms(file: Path) -> set[tuple[str, str, str]]:
        layout = TypeAdapter(dict[str, dict[str, dict[str, float]]])
        return {
            (setting, route, measure)
            for setting, routes in layout.validate_json(file.read_bytes()).items()
            for route, measures in routes.items()
            for measure in measures
        }

    with suppress(OSError, ValueError):
        if terms(path) == terms(shipped_file("links", "research")):
            return
    raise ModelError(f"{path}: not weights written by `treadbase evaluate links`")


@lru_cache(4)
def _matcher(models: Models) -> "Matcher":
    """Libraries with the same weights share a matcher, so that it is loaded once."""
    from treadbase.matching.matcher import Matcher

    return Matcher(
        projections_file=models.projections,
        finder_file=models.finder,
        verdict_file=models.verdict,
        texture_file=models.texture,
        steering_file=models.steering,
        ruler_file=models.ruler,
        links_file=models.links,
    )
