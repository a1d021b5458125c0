"""A search frozen with its pictures, so that it reads the same whatever changes later."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from treadbase import geometry
from treadbase.database import now
from treadbase.images import encode_image, read_image, shrink_to
from treadbase.library.searching import Candidate, SearchResult
from treadbase.library.store import Store
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Measure
from treadbase.matching.fine import AGREEMENT_BOX
from treadbase.matching.search import Alignment

VIEW_PX, THUMBNAIL_PX, MOST_THUMBNAILS = 1600, 300, 8


@dataclass(frozen=True)
class Exhibit:
    """One candidate: its JSON, how it lies on each mark, and its standing pictures by name."""

    summary: dict[str, Any]
    alignments: Sequence[Alignment]
    pictures: dict[str, bytes]


@dataclass
class Snapshot:
    """`record` is JSON, and names the `pictures` that belong to it."""

    record: dict[str, Any]
    pictures: dict[str, bytes] = field(default_factory=dict)


def snapshot_of(store: Store, result: SearchResult) -> Snapshot:
    about = {
        "scope": "library",
        "searched": f"{result.designs:,} design{'s' * (result.designs != 1)}",
        "verdict": result.verdict,
        "notes": result.notes,
        "versions": result.versions,
    }
    return freeze(result.marks, [_exhibit(store, c) for c in result.candidates], about)


def freeze(marks: Sequence[Mark], exhibits: Sequence[Exhibit], about: dict[str, Any]) -> Snapshot:
    snapshot = Snapshot(about | {"at": now(), "marks": [], "candidates": []})
    snapshot.record["agreement_box"] = AGREEMENT_BOX
    views = []
    for number, mark in enumerate(marks):
        view, shape = mark.window(VIEW_PX, outlined=True)
        picture = mark.picture(view, shape)
        veiled = np.where(mark.usable(view, shape), picture, 0.6 + picture / 5)
        snapshot.pictures[f"mark{number}.jpg"] = encode_image(veiled, ".jpg")
        snapshot.record["marks"].append(
            _about(mark, view, shape) | {"picture": f"mark{number}.jpg"}
        )
        views.append(view)

    for exhibit in exhibits:
        prefix = f"candidate{exhibit.summary['rank']}-"
        snapshot.pictures |= {prefix + name: content for name, content in exhibit.pictures.items()}
        placements = [
            {
                "to_view": (view @ alignment.matrix).tolist(),
                "agreement": None
                if alignment.agreement is None
                else alignment.agreement.astype(float).round(3).tolist(),
            }
            for view, alignment in zip(views, exhibit.alignments, strict=True)
        ]
        names = {name.split(".")[0]: prefix + name for name in exhibit.pictures}
        snapshot.record["candidates"].append(
            exhibit.summary | {"pictures": names, "placements": placements}
        )
    return snapshot


def describe_steps(mark: Mark) -> list[str]:
    def described(step: object) -> str:
        if not isinstance(step, Measure):
            return str(step)
        length, scale = mark.length_px(step.points), mark.scale[0]
        return f"{step}: {length / scale:.1f} cm" if scale else f"{step}: {length:.0f} px"

    return [described(step) for step in mark.recipe.steps]


def _about(mark: Mark, view: np.ndarray, shape: tuple[int, int]) -> dict[str, Any]:
    px_per_cm, source = mark.scale
    return {
        "name": mark.name,
        "sha256": mark.sha256,
        "recipe": mark.recipe.model_dump(mode="json"),
        "steps": describe_steps(mark) + ["Limited to a mask file"] * (mark.mask is not None),
        "scale_source": source,
        "px_per_cm": px_per_cm and px_per_cm * geometry.scale_of(view),
        "size": shape[::-1],
    }


def _exhibit(store: Store, candidate: Candidate) -> Exhibit:
    best = candidate.references[0]
    pictures = {
        f"{name}{path.suffix}": path.read_bytes()
        for name, path in store.pictures(best).items()
        if path.exists()
    }
    photos = [store.pictures(r)["photo"] for r in candidate.references if r.kind == "photo"]
    if photos and "photo.jpg" not in pictures:
        pictures["photo.jpg"] = photos[0].read_bytes()
    for number, path in enumerate(photos[1 : 1 + MOST_THUMBNAILS]):
        pictures[f"colourway{number}.jpg"] = encode_image(
            shrink_to(read_image(path), THUMBNAIL_PX), ".jpg"
        )
    for number, sha256 in enumerate(store.views_of(best)[:3]):
        upper = shrink_to(read_image(store.original_path(sha256)), THUMBNAIL_PX)
        pictures[f"view{number}.jpg"] = encode_image(upper, ".jpg")
    summary = candidate.summary() | {"sha256": best.sha256, "source": best.source}
    return Exhibit(summary, [pose.alignment for pose in candidate.poses], pictures)
