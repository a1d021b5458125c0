"""Small casework for tests, made without searching."""

import datetime
import io
import zipfile
from contextlib import closing

import numpy as np
from pypdfium2 import PdfDocument

from treadbase.cases.bundle import write_bundle
from treadbase.cases.details import ShoeDetails
from treadbase.cases.kept_search import (
    FrozenCandidate,
    FrozenMark,
    FrozenPlacement,
    FrozenSearch,
    Snapshot,
)
from treadbase.cases.link_records import Proposal
from treadbase.formats.images import encode_image
from treadbase.intelligence.portraits import Portrait
from treadbase.marks.recipe import Recipe
from treadbase.system.database import now

SCALED = Recipe().given(8)
NEXT_YEAR = datetime.date.today() + datetime.timedelta(days=365)


def picture(seed, shape=(64, 48), suffix=".png"):
    return encode_image(np.random.default_rng(seed).random(shape), suffix)


def snapshot(marks, scope="library", others=(), hashes=("", "")):
    """A search of these mark records, which found two designs, or else the `others`."""
    found = [
        {"brand": f"Case {o.case_id}", "model": o.name, "files": [o.name], "kind": o.role}
        | {"sha256": o.sha256, "case_id": o.case_id, "mark_id": o.id}
        for o in others
    ] or [
        {"brand": "Alder", "model": model, "files": ["a.png"], "kind": "print", "sha256": sha256}
        for model, sha256 in zip(("Ridge", "Vale"), hashes, strict=True)
    ]
    pictures = {f"mark{n}.jpg": picture(mark.id, suffix=".jpg") for n, mark in enumerate(marks)}
    pictures |= {f"{n}.png": printed(c["model"]) for n, c in enumerate(found, 1)}
    placements = [FrozenPlacement(to_view=np.eye(3).tolist(), agreement=[[0.5, 1]])] * len(marks)
    record = FrozenSearch(
        scope=scope,
        searched="2 designs",
        verdict="One candidate stands out from unrelated designs.",
        notes=[],
        versions={},
        at=now(),
        agreement_box=[0, 0, 352, 736],
        marks=[
            FrozenMark(
                **dict(mark),
                steps=[],
                scale_source="Stated",
                px_per_cm=8,
                size=(48, 64),
                picture=f"mark{n}.jpg",
            )
            for n, mark in enumerate(marks)
        ],
        candidates=[
            FrozenCandidate(
                **about,
                rank=rank,
                score=9 / rank,
                stands_out=rank == 1,
                pictures={"print": f"{rank}.png"},
                placements=placements,
            )
            for rank, about in enumerate(found, 1)
        ],
    )
    return Snapshot(record, pictures)


def printed(name):
    """A print in the standard frame that is particular to a name."""
    cells = np.random.default_rng(list(name.encode())).random((23, 11)) > 0.5
    return encode_image(np.kron(cells, np.ones((32, 32))))


def add_mark(book, case, name, examiner="Ann", role="mark"):
    content = picture(list(name.encode()))
    [mark] = book.add_photo(case, name, content, role, examiner).marks
    return book.set_recipe(mark, SCALED, examiner)


def search(book, marks, examiner="Ann", scope="library", others=(), hashes=("", "")):
    ids = [mark.id for mark in marks]
    return book.keep_search(marks[0].case_id, ids, snapshot(marks, scope, others, hashes), examiner)


def add_shoe(book, person="Dan Quill", name="custody.png"):
    """A known shoe's one picture."""
    shoe = book.record_shoe(ShoeDetails(person=person, retain_until=NEXT_YEAR), "Ann")
    return add_mark(book, shoe, name, role="test impression")


def link(book, first, second, decision=None, note=None, score=6.0):
    """A link between two mark records, as standing searches propose it and Ann decides it."""
    proposal = Proposal(
        marks=(first.id, second.id), score=score, route="direct", matrix=np.eye(3).tolist()
    )
    id = book.propose_link(proposal, "Treadbase").id
    return book.judge_link(id, "Ann", decision=decision, note=note)


def portrayed(book, mark):
    """Give it a picture to be compared by, which otherwise takes a search."""
    outline = np.array([[0, 0], [47, 0], [47, 63], [0, 63]])
    portrait = Portrait(picture(mark.id, suffix=".jpg"), np.eye(3), outline)
    book.keep_profile(mark.id, mark.basis, {"portrait": portrait.to_bytes()})
    return mark


def bundled(book, case):
    write_bundle(book, case, file := io.BytesIO(), "Ann")
    with zipfile.ZipFile(file) as bundle:
        return {name: bundle.read(name) for name in bundle.namelist()}


def stored_bytes(folder):
    """All that a library's files hold."""
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def words(pdf):
    """A PDF's text, in the order that it was written."""
    with closing(PdfDocument(pdf)) as document:
        text = " ".join(page.get_textpage().get_text_range() for page in document)
    # PDFium writes this in place of a hyphen at the end of a line.
    return " ".join(text.replace("\ufffe", "-").split())
