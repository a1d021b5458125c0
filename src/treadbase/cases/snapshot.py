"""Freeze a search's result, with the pictures that it needs to be read on its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treadbase import geometry
from treadbase.cases.kept_search import (
    FrozenCandidate,
    FrozenMark,
    FrozenName,
    FrozenPlacement,
    FrozenSearch,
    Matrix,
    SearchedAmong,
    Snapshot,
)
from treadbase.cases.marks import describe_steps
from treadbase.errors import InputError
from treadbase.formats.images import encode_image, read_image, shrink_to
from treadbase.library.results import Candidate, SearchResult
from treadbase.library.store import Store
from treadbase.marks.mark import Mark
from treadbase.matching.alignment import Alignment
from treadbase.matching.layout import AGREEMENT_BOX
from treadbase.shipped import demo_soles
from treadbase.system.database import now

VIEW_PX, THUMBNAIL_PX = 1600, 300
MOST_COLOURWAYS, MOST_VIEWS, MOST_UPPERS = 8, 3, 12


@dataclass(frozen=True)
class Exhibit:
    """One candidate, how it lies on each mark, and its pictures by file name."""

    candidate: FrozenCandidate
    alignments: Sequence[Alignment]
    pictures: dict[str, bytes]


def snapshot_of(store: Store, result: SearchResult) -> Snapshot:
    """A search of the library."""
    return freeze(
        result.marks,
        [_exhibit(store, candidate) for candidate in result.candidates],
        scope="library",
        searched=f"{result.designs:,} design{'s' * (result.designs != 1)}",
        verdict=result.verdict,
        notes=[*result.notes, *_demo_notes(result)],
        versions=result.versions,
    )


def _demo_notes(result: SearchResult) -> list[str]:
    """The demo can be tried in a lab's own library, and left there."""
    listed = (reference for candidate in result.candidates for reference in candidate.references)
    if any(reference.sha256 in demo_soles() for reference in listed):
        return ["The candidates include the demo's soles, which are generated and of no real shoe."]
    return []


def freeze(
    marks: Sequence[Mark],
    exhibits: Sequence[Exhibit],
    *,
    scope: SearchedAmong,
    searched: str,
    verdict: str,
    notes: list[str],
    versions: dict[str, str],
) -> Snapshot:
    """A search of any scope."""
    pictures: dict[str, bytes] = {}
    frozen_marks, views = [], []
    for number, mark in enumerate(marks):
        view, shape = mark.window(VIEW_PX, outlined=True)
        name = f"mark{number}.jpg"
        pictures[name] = encode_image(_veiled(mark, view, shape), ".jpg")
        frozen_marks.append(_frozen_mark(mark, view, shape, name))
        views.append(view)

    candidates = []
    for exhibit in exhibits:
        rank = exhibit.candidate.rank
        pictures |= {_kept_as(rank, file): content for file, content in exhibit.pictures.items()}
        by_use = {Path(file).stem: _kept_as(rank, file) for file in exhibit.pictures}
        placements = [_placement(*pair) for pair in zip(views, exhibit.alignments, strict=True)]
        candidates.append(
            exhibit.candidate.model_copy(update={"pictures": by_use, "placements": placements})
        )
    record = FrozenSearch(
        version=2,
        scope=scope,
        searched=searched,
        verdict=verdict,
        notes=notes,
        versions=versions,
        at=now(),
        agreement_box=AGREEMENT_BOX,
        marks=frozen_marks,
        candidates=candidates,
    )
    return Snapshot(record, pictures)


def _kept_as(rank: int, file: str) -> str:
    return f"candidate{rank}-{file}"


def _veiled(mark: Mark, view: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """What was not used is paled, but still shows."""
    picture = mark.shown(view, shape)
    return np.where(mark.usable(view, shape), picture, 0.6 + picture / 5)


def _frozen_mark(mark: Mark, view: np.ndarray, shape: tuple[int, int], picture: str) -> FrozenMark:
    px_per_cm, source = mark.scale
    return FrozenMark(
        name=mark.name,
        sha256=mark.sha256,
        recipe=mark.recipe,
        steps=describe_steps(mark) + ["Limited to a mask file"] * (mark.mask is not None),
        scale_source=source,
        px_per_cm=px_per_cm and px_per_cm * geometry.scale_of(view),
        size=shape[::-1],
        picture=picture,
    )


def _placement(view: np.ndarray, alignment: Alignment) -> FrozenPlacement:
    return FrozenPlacement(
        to_view=(view @ alignment.matrix).tolist(),
        agreement=_rounded(alignment.agreement),
        contradiction=_rounded(alignment.contradiction),
    )


def _rounded(grid: np.ndarray | None) -> Matrix | None:
    return None if grid is None else np.nan_to_num(grid.astype(float)).round(3).tolist()


def _exhibit(store: Store, candidate: Candidate) -> Exhibit:
    best = candidate.references[0]
    pictures = {
        f"{use}{path.suffix}": path.read_bytes()
        for use, path in store.pictures(best).items()
        if path.exists()
    }
    photos = [store.pictures(r).get("photo") for r in candidate.references if r.kind == "photo"]
    photos_there = [path for path in photos if path and path.exists()]
    if photos_there and "photo.jpg" not in pictures:
        pictures["photo.jpg"] = photos_there[0].read_bytes()
    for number, path in enumerate(photos_there[1 : 1 + MOST_COLOURWAYS]):
        pictures |= _thumbnail(f"colourway{number}.jpg", path)
    for number, sha256 in enumerate(store.views_of(best)[:MOST_VIEWS]):
        pictures |= _thumbnail(f"view{number}.jpg", store.original_path(sha256))

    names = []
    for number, name in enumerate(candidate.names):
        file = f"upper{number}.jpg"
        if name.uppers and number < MOST_UPPERS:
            pictures |= _thumbnail(file, store.original_path(name.uppers[0]))
        upper = _kept_as(candidate.rank, file) if file in pictures else None
        names.append(FrozenName.model_validate(name.summary() | {"upper": upper}))
    about = {"sha256": best.sha256, "source": best.source, "names": names}
    frozen = FrozenCandidate.model_validate(candidate.summary() | about)
    return Exhibit(frozen, [pose.alignment for pose in candidate.poses], pictures)


def _thumbnail(file: str, path: Path) -> dict[str, bytes]:
    """Nothing if the picture has just been removed: a search can do without it."""
    try:
        return {file: encode_image(shrink_to(read_image(path), THUMBNAIL_PX), ".jpg")}
    except InputError:
        return {}
