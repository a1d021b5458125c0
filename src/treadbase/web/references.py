"""Routes for the library's references and the pictures that it skipped."""

import json
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

import cv2
import numpy as np
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from treadbase import geometry
from treadbase.cases.casebook import Record
from treadbase.errors import InputError, NotFoundError
from treadbase.images import read_image, shrink_to
from treadbase.library import designs, upkeep
from treadbase.library.catalogue import Details
from treadbase.library.ingest import Incoming, ingest
from treadbase.library.store import Kind, Store
from treadbase.marks.recipe import Point
from treadbase.tables import column_name
from treadbase.web.bench import TheBench, jpeg

router = APIRouter()
Offset = Annotated[int, Query(ge=0)]
Size = Annotated[int, Query(ge=16, le=2048)]
PAGE = 60


class Edit(BaseModel):
    brand: str
    model: str
    fields: dict[str, str]


class DrawnOutline(BaseModel):
    """A polygon in the original's pixels. With none, the model finds the outline."""

    points: Annotated[list[Point], Field(max_length=2000)] = []
    turn: bool = False


class Chosen(BaseModel):
    references: Annotated[list[int], Field(min_length=1, max_length=1000)]


@router.get("/references")
def list_references(
    bench: TheBench,
    text: str = "",
    kind: Kind | None = None,
    design: int | None = None,
    offset: Offset = 0,
) -> Record:
    """A page, newest design first, of those that contain every word of `text`."""
    words = text.casefold().split()[:10]
    fields = "SELECT ifnull(group_concat(value, ' '), '') FROM json_each(fields)"
    described = f"fold(file || ' ' || brand || ' ' || model || ' ' || ({fields}))"
    tests = [
        "kind = ifnull(?, kind)",
        "design = ifnull(?, design)",
        *[f"instr({described}, ?)"] * len(words),
    ]
    condition, values = " AND ".join(tests), [kind, design, *words]
    total, groups = bench.store.db.rows(
        f"SELECT count(*), count(DISTINCT design) FROM refs WHERE {condition}", *values
    )[0]
    page = bench.store.references(
        f"{condition} ORDER BY design DESC, id LIMIT ? OFFSET ?", *values, PAGE, offset
    )
    skipped = bench.store.db.rows("SELECT count(*) FROM skipped")[0][0]
    return {
        "total": total,
        "designs": groups,
        "skipped": skipped,
        "page": PAGE,
        "references": [r.summary() for r in page],
    }


@router.get("/brands")
def list_brands(bench: TheBench) -> list[str]:
    return [
        row[0]
        for row in bench.store.db.rows(
            "SELECT brand FROM refs WHERE brand != '' GROUP BY fold(brand)"
        )
    ]


@router.get("/references/{id}")
def read_reference(id: int, bench: TheBench) -> Record:
    reference, outline = bench.store.reference(id), []
    if reference.outline:
        outline = json.loads(reference.outline)["points"]
    elif depth := bench.store.pictures(reference).get("depth"):
        contours, _ = cv2.findContours(
            np.uint8(read_image(depth, grey=True) < 1), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
        )
        corners = cv2.approxPolyDP(max(contours, key=len), 2, True).reshape(-1, 2)
        outline = (
            geometry.transform(np.linalg.inv(reference.from_original), corners).round(1).tolist()
        )
    turned = bool(reference.outline and json.loads(reference.outline)["turn"])
    return reference.summary() | {
        "outline": outline,
        "turn": turned,
        "views": bench.store.views_of(reference),
    }


@router.get("/references/{id}/{picture}")
def read_reference_picture(
    id: int, picture: Literal["photo", "print", "depth"], bench: TheBench, size: Size = 736
) -> Response:
    if (
        not (path := bench.store.pictures(bench.store.reference(id)).get(picture))
        or not path.exists()
    ):
        raise NotFoundError("there is no such picture")
    return jpeg(shrink_to(read_image(path), size))


@router.put("/references/{id}")
def edit_reference(id: int, edit: Edit, bench: TheBench) -> None:
    fields = {column_name(name): text for name, text in edit.fields.items() if text}
    bench.library.edit(bench.store.reference(id).id, edit.brand, edit.model, fields)


@router.put("/references/{id}/outline")
def redraw_outline(id: int, drawn: DrawnOutline, bench: TheBench) -> None:
    upkeep.redraw(bench.store, id, drawn.points, drawn.turn)


@router.delete("/references/{id}")
def remove_reference(id: int, bench: TheBench) -> None:
    upkeep.remove(bench.store, [bench.store.reference(id)])


@router.post("/designs/merge")
def merge_designs(chosen: Chosen, bench: TheBench) -> None:
    designs.merge_designs(bench.store, chosen.references)


@router.post("/designs/split")
def split_design(chosen: Chosen, bench: TheBench) -> None:
    designs.split_design(bench.store, chosen.references)


@router.get("/originals/{sha256}")
def read_original(sha256: str, bench: TheBench, size: Size = 2048) -> Response:
    """A reduced copy. `X-Width` is the original's width."""
    known = "SELECT 1 FROM refs WHERE sha256 = ?1 UNION SELECT 1 FROM skipped WHERE sha256 = ?1"
    if not bench.store.db.rows(known, sha256):
        raise NotFoundError("there is no such picture")
    image = read_image(bench.store.original(sha256))
    response = jpeg(shrink_to(image, size))
    response.headers["X-Width"] = str(image.shape[1])
    return response


@router.get("/skipped")
def list_skipped(bench: TheBench, offset: Offset = 0) -> list[Record]:
    query = "SELECT sha256, file, reason FROM skipped ORDER BY rowid DESC LIMIT ? OFFSET ?"
    return [dict(row) for row in bench.store.db.rows(query, PAGE, offset)]


@router.post("/skipped/{sha256}")
def add_skipped(sha256: str, drawn: DrawnOutline, bench: TheBench) -> None:
    """Take it in as a sole after all."""
    name, details = _skipped(bench.store, sha256)
    outline = drawn.model_dump_json() if drawn.points else None
    picture = Incoming(name, name, partial(bench.store.original, sha256), "photo", details, outline)
    [outcome] = ingest(bench.store, [picture], replace(bench.store.predictor(), any_view=True))
    if outcome.status == "refused":
        raise InputError(outcome.reason)


@router.delete("/skipped/{sha256}")
def discard_skipped(sha256: str, bench: TheBench) -> None:
    _skipped(bench.store, sha256)
    upkeep.discard(bench.store, sha256)


def _skipped(store: Store, sha256: str) -> tuple[str, Details]:
    if not (rows := store.db.rows("SELECT file, details FROM skipped WHERE sha256 = ?", sha256)):
        raise NotFoundError("there is no such picture")
    return rows[0]["file"], Details(**json.loads(rows[0]["details"]))
