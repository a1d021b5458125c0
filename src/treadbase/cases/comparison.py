"""Search a mark against other marks: other cases', or a seized shoe's test impressions."""

from collections.abc import Sequence
from typing import Literal

import cv2
import numpy as np

from treadbase import __version__, geometry
from treadbase.cases.casebook import Casebook, Record
from treadbase.cases.snapshot import Exhibit, Snapshot, freeze
from treadbase.errors import InputError, UsageError
from treadbase.images import encode_image, read_image
from treadbase.library.searching import verdict
from treadbase.marks.mark import Mark
from treadbase.matching import features
from treadbase.matching.gallery import Gallery
from treadbase.matching.index import InMemory
from treadbase.matching.query import renditions
from treadbase.matching.search import Ranking, standing_out
from treadbase.soles.lab_print import stand_print
from treadbase.soles.outline import FRAME

Scope = Literal["cases", "impressions"]


def compare(book: Casebook, case: int, marks: Sequence[Mark], scope: Scope, top: int) -> Snapshot:
    condition = (
        "role = 'mark' AND case_id != ?" if scope == "cases" else "role != 'mark' AND case_id = ?"
    )
    query = f"SELECT marks.*, number FROM marks JOIN cases ON cases.id = case_id WHERE {condition}"
    others, notes = [], []
    for row in map(dict, book.db.rows(query, case)):
        try:
            others.append((row, _cached_standing(book, row)))
        except InputError as error:
            notes.append(f"A {row['role']} of case {row['number']} was left out: {error}.")
    if not others:
        missing = (
            "no other case has a mark with a scale"
            if scope == "cases"
            else "this case has no usable test impression"
        )
        raise UsageError(missing)

    described = [features.describe_reference(read_image(png, grey=True))[0] for _, png in others]
    zeros = np.zeros(len(others), int)
    ranking = Ranking(Gallery(InMemory(described), np.arange(len(others)), zeros, zeros), marks)
    bar, exhibits = standing_out(np.r_[ranking.scores, ranking.decoy_scores]), []
    for rank, index in enumerate(np.argsort(-ranking.scores)[:top].tolist(), 1):
        (row, png), score = others[index], float(ranking.scores[index])
        summary = {
            "rank": rank,
            "score": round(score, 2),
            "stands_out": score >= bar,
            "brand": f"Case {row['number']}" if scope == "cases" else "Test impression",
            "model": row["name"],
            "files": [row["name"]],
            "kind": row["role"],
            "sha256": row["sha256"],
            "case_id": row["case_id"],
        }
        alignments = [ranking.trial(number, index).alignment(index) for number in range(len(marks))]
        exhibits.append(Exhibit(summary, alignments, {"print.png": png}))
    what = "mark{} of other cases" if scope == "cases" else "test impression{}"
    about = {
        "scope": scope,
        "searched": f"{len(others)} {what.format('s' * (len(others) > 1))}",
        "verdict": verdict(sum(exhibit.summary["stands_out"] for exhibit in exhibits)),
        "notes": notes,
        "versions": {"software": f"Treadbase {__version__}", "models": features.matcher_digest()},
    }
    return freeze(marks, exhibits, about)


def _cached_standing(book: Casebook, row: Record) -> bytes:
    query = "SELECT content FROM standing WHERE mark_id = ? AND recipe = ?"
    if cached := book.db.rows(query, row["id"], row["recipe"]):
        return cached[0][0]
    png = encode_image(_standing(book.mark(row["id"]), whole=row["role"] != "mark"))
    with book.changing(row["case_id"]) as db:
        db.execute("REPLACE INTO standing VALUES (?, ?, ?)", (row["id"], row["recipe"], png))
    return png


def _standing(mark: Mark, whole: bool) -> np.ndarray:
    """The mark in the standard frame at its true size, its long side up and down."""
    if mark.scale[0] is None:
        if not whole:
            raise InputError("it has no scale")
        return stand_print(mark.picture(*mark.window(1600, outlined=True)))[0]
    [view] = renditions(mark)
    (x, y), (width, height), angle = cv2.minAreaRect(cv2.findNonZero(view.usable.astype(np.uint8)))
    angle = 0 if mark.recipe.facts.upright else (angle + 90 * (width > height) + 90) % 180 - 90
    to_reference = geometry.rotation(-angle) @ geometry.translation(-x, -y)
    to_reference = geometry.centred(np.eye(3), (1, 1), features.REFERENCE_PX) @ to_reference
    matrix = np.linalg.inv(features.STANDARD_TO_REFERENCE) @ to_reference
    even = features.even_out(view.picture, view.usable)
    return geometry.warp(
        1 - even if mark.recipe.facts.tone == "light" else even, matrix, FRAME, 0.5
    )
