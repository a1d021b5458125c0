"""Routes for a mark and its recipe."""

from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Response

from treadbase import geometry
from treadbase.cases.casebook import Record, Role
from treadbase.cases.snapshot import describe_steps
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe
from treadbase.web.bench import Examiner, TheBench, Upload, jpeg

router = APIRouter()
Place = Annotated[float, Query(ge=-1e6, le=1e6)]
Side = Annotated[int, Query(ge=1, le=4096)]


@router.post("/cases/{case}/marks")
def add_mark(
    case: int,
    name: Annotated[str, Query(max_length=300)],
    content: Upload,
    bench: TheBench,
    examiner: Examiner,
    role: Role = "mark",
) -> Record:
    """The body is the picture file itself."""
    return {"id": bench.book.add_mark(case, name, content, role, examiner)}


@router.get("/marks/{mark}")
def read_mark(mark: int, bench: TheBench) -> Record:
    return bench.book.mark_record(mark) | _prepared(bench.mark(mark))


@router.get("/marks/{mark}/recipe")
def read_recipe(mark: int, bench: TheBench) -> Recipe:
    return bench.mark(mark).recipe


@router.put("/marks/{mark}/recipe")
def write_recipe(mark: int, recipe: Recipe, bench: TheBench, examiner: Examiner) -> Record:
    # A recipe that cannot be applied is refused here, before it is stored.
    prepared = _prepared(bench.mark(mark, recipe))
    bench.book.set_recipe(mark, recipe, examiner)
    return bench.book.mark_record(mark) | prepared


@router.get("/marks/{mark}/view")
def view_mark(
    mark: int,
    bench: TheBench,
    width: Side,
    height: Side,
    scale: Annotated[float, Query(ge=1e-3, le=64)],
    x: Place = 0,
    y: Place = 0,
) -> Response:
    """Part of the prepared mark, from its pixel (x, y), magnified by `scale`."""
    centres = (scale - 1) / 2
    matrix = (
        geometry.translation(centres, centres)
        @ geometry.scaling(scale)
        @ geometry.translation(-x, -y)
    )
    prepared = bench.mark(mark)
    spread = matrix @ prepared.to_prepared @ geometry.resizing((256, 256), prepared.original.shape)
    inside = geometry.warp(np.ones((256, 256)), spread, (height, width)) > 0.5
    return jpeg(np.where(inside, prepared.picture(matrix, (height, width)), 0.1))


def _prepared(mark: Mark) -> Record:
    return {
        "recipe": mark.recipe.model_dump(mode="json"),
        "steps": describe_steps(mark),
        "size": mark.shape[::-1],
        "to_prepared": mark.to_prepared.tolist(),
        "to_original": np.linalg.inv(mark.to_prepared).tolist(),
        "px_per_cm": mark.scale[0],
    }
