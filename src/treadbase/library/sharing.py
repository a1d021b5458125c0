"""References out to a folder, or in from another lab's library. Casework never travels."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from treadbase.errors import UsageError
from treadbase.library.catalogue import Details
from treadbase.library.ingest import Incoming, Outcome, ingest
from treadbase.library.store import Store, count_up
from treadbase.progress import Progress, silent
from treadbase.tables import write_table

COLUMNS = ("id", "file", "sha256", "kind", "brand", "model", "design", "source", "added")


def export(store: Store, out: Path, progress: Progress = silent) -> int:
    """Standing prints and depth maps, named by id, and `references.csv`."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out}: not empty; name a new folder")
    references = store.references("1 ORDER BY id")
    extra = sorted({name for reference in references for name in reference.fields})
    rows = []
    for done, reference in enumerate(references, 1):
        pictures = store.pictures(reference)
        names = {
            kind: f"{kind}/{reference.id:06d}.png"
            for kind in ("print", "depth")
            if kind in pictures
        }
        for kind, name in names.items():
            (out / kind).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(pictures[kind], out / name)
        rows.append(
            [getattr(reference, column) for column in COLUMNS]
            + [names.get("print", ""), names.get("depth", "")]
            + [reference.fields.get(name, "") for name in extra]
        )
        progress(done, len(references))
    own = [*COLUMNS, "print", "depth"]
    write_table(
        out / "references.csv", own + [f"catalogue {n}" if n in own else n for n in extra], rows
    )
    return len(references)


def merge(store: Store, other: Store, progress: Progress = silent) -> Iterator[Outcome]:
    """Take in the other's originals, details, outlines and groups, under this library's model."""
    theirs = other.references("1 ORDER BY id")
    pictures = (
        Incoming(
            r.file,
            r.file,
            partial(other.original, r.sha256),
            r.kind,
            Details(r.brand, r.model, r.source, r.product, r.fields),
            r.outline,
        )
        for r in theirs
    )
    designs: dict[int, int] = {}
    outcomes = ingest(store, pictures, replace(store.predictor(), any_view=True))
    for done, (reference, outcome) in enumerate(zip(theirs, outcomes, strict=True), 1):
        for ours in store.references("sha256 = ?", reference.sha256):
            with store.db.writing() as db:
                if reference.design not in designs:
                    # What the other lab keeps apart stays apart.
                    apart = outcome.status == "added" and ours.design in designs.values()
                    designs[reference.design] = count_up(db, "designs") if apart else ours.design
                if outcome.status == "added":
                    db.execute(
                        "UPDATE refs SET design = ? WHERE id = ?",
                        (designs[reference.design], ours.id),
                    )
        progress(done, len(theirs))
        yield outcome
    for view in other.db.rows("SELECT * FROM skipped WHERE other_view AND product != ''"):
        with store.db.writing() as db:
            store.keep_original(other.original(view["sha256"]))
            db.execute("INSERT OR IGNORE INTO skipped VALUES (?, ?, ?, ?, ?, ?, ?)", tuple(view))
