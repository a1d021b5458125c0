"""Keep a library whole: rebuild what is out of date, verify, remove, back up."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from treadbase.database import Database
from treadbase.errors import InputError, StorageError, UsageError
from treadbase.library.derive import Derived, Original, checksum, derive
from treadbase.library.store import Reference, Store, count_up
from treadbase.matching.features import Description
from treadbase.parallel import run_jobs
from treadbase.progress import Progress, silent


def refresh(store: Store, progress: Progress = silent, scheduler: str | None = None) -> list[str]:
    """Rebuild derived data that another model made or that is gone. Returns what could not be."""
    makers = store.makers()
    stale = "made_by IS NOT iif(kind = 'photo', ?, ?) OR slot >= ?"
    # The index is measured inside the transaction, so that it covers every row that is seen.
    with store.db.reading() as db:
        db.execute("SELECT 1 FROM refs LIMIT 1").fetchall()
        query = f"SELECT id FROM refs LEFT JOIN derived USING (id) WHERE {stale}"
        ids = [
            row[0]
            for row in db.execute(query, (makers["photo"], makers["print"], len(store.index)))
        ]
    return rebuild(store, store.with_ids(ids), progress, scheduler) if ids else []


def rebuild(
    store: Store,
    references: Sequence[Reference],
    progress: Progress = silent,
    scheduler: str | None = None,
) -> list[str]:
    predictor = replace(store.predictor(), any_view=True)
    with store.db.writing() as db:
        db.executemany(
            "DELETE FROM derived WHERE id = ?", [[reference.id] for reference in references]
        )
    _delete_pictures(store, references)

    def original(reference: Reference) -> Original:
        try:
            content = store.original(reference.sha256)
        except StorageError:
            content = b""
        return Original(
            content,
            reference.kind,
            replace(predictor, variants=reference.variants),
            reference.outline,
        )

    problems = []
    results = run_jobs(derive, map(original, references), scheduler)
    for done, (reference, result) in enumerate(zip(references, results, strict=True), 1):
        if isinstance(result, Derived):
            with store.db.writing() as db:
                if db.execute("SELECT 1 FROM refs WHERE id = ?", [reference.id]).fetchone():
                    result.record(store, db, reference.id)
        else:
            problems.append(f"{reference.file} cannot be searched: {result}")
        progress(done, len(references))
    return problems


def redraw(store: Store, id: int, points: Sequence[Sequence[float]], turn: bool) -> None:
    """Outline a photo by a polygon in its own pixels; with no points, the model does."""
    reference = store.reference(id)
    if reference.kind != "photo":
        raise UsageError("only a photo has an outline")
    outline = json.dumps({"points": points, "turn": turn}) if points else None
    predictor = replace(store.predictor(), any_view=True, variants=reference.variants)
    result = derive(Original(store.original(reference.sha256), "photo", predictor, outline))
    if isinstance(result, InputError):
        raise result
    with store.db.writing() as db:
        db.execute("UPDATE refs SET outline = ? WHERE id = ?", (outline, id))
        result.record(store, db, id)
    _delete_pictures(store, [reference])


def check(store: Store, progress: Progress = silent) -> tuple[int, list[str]]:
    """Verify every hash and rebuild what can be. Returns the number rebuilt, and what is wrong."""
    problems = store.db.problems()
    references = store.references("1 ORDER BY id")
    sums = dict(map(tuple, store.db.rows("SELECT id, checksum FROM derived")))
    others = store.db.rows("SELECT file, sha256 FROM skipped")
    for done, (file, sha256) in enumerate([*((r.file, r.sha256) for r in references), *others], 1):
        try:
            store.original(sha256)
        except StorageError as error:
            problems.append(f"{file}: {error}")
        progress(done, len(references) + len(others))
    makers = store.makers()
    current = store.references(
        "made_by = iif(kind = 'photo', ?, ?)", makers["photo"], makers["print"]
    )
    sound = {r.id for r in current if _checksum_on_disk(store, r) == sums.get(r.id)}
    damaged = [reference for reference in references if reference.id not in sound]
    failures = rebuild(store, damaged, progress) if damaged else []
    with store.keeping:
        for folder in (store.path / "derived").glob("*"):
            if folder != store.derived:
                shutil.rmtree(folder, ignore_errors=True)
    return len(damaged) - len(failures), problems + failures


def remove(store: Store, references: Sequence[Reference]) -> None:
    with store.db.writing() as db:
        db.executemany(
            "DELETE FROM refs WHERE id = ?", [[reference.id] for reference in references]
        )
        count_up(db, "revision")
    for reference in references:
        discard(store, reference.sha256)
    _delete_pictures(store, references)


def discard(store: Store, sha256: str) -> None:
    """Forget a picture that is not a reference, and delete its original."""
    with store.db.writing() as db:
        db.execute("DELETE FROM skipped WHERE sha256 = ?", [sha256])
        db.execute("DELETE FROM downloads WHERE sha256 = ?", [sha256])
    # Only after that commit, and never if another writer has put the same picture back.
    with store.keeping, store.db.writing() as db:
        wanted = (
            "SELECT 1 FROM refs WHERE sha256 = ?1 UNION SELECT 1 FROM skipped WHERE sha256 = ?1"
        )
        if not db.execute(wanted, [sha256]).fetchone():
            store.original_path(sha256).unlink(missing_ok=True)


def back_up(store: Store, target: Path) -> None:
    """A copy that opens as a library, casework included, even if others are writing meanwhile."""
    if target.exists() or store.path.resolve() in target.resolve().parents:
        raise UsageError(f"{target}: name a new folder outside the library")
    partial = target.with_name(f"{target.name}.partial")
    if partial.exists():
        raise UsageError(f"{partial}: left by an unfinished backup; delete it first")
    partial.mkdir(parents=True)
    with store.keeping:
        # Databases first: the files they name are there already, and none is deleted meanwhile.
        for database in store.path.glob("*.sqlite"):
            Database.copy(database, partial / database.name)
        for name in ("originals", "derived"):
            if (store.path / name).is_dir():
                shutil.copytree(
                    store.path / name, partial / name, ignore=shutil.ignore_patterns(".*")
                )
    partial.rename(target)


def _checksum_on_disk(store: Store, reference: Reference) -> int | None:
    try:
        slots = np.array([reference.slot])
        description = Description(store.index.fine(slots)[0], store.index.coarse()[slots][0])
        return checksum(
            description,
            [path.read_bytes() for _, path in sorted(store.pictures(reference).items())],
        )
    except (OSError, StorageError, IndexError, ValueError):
        return None


def _delete_pictures(store: Store, references: Sequence[Reference]) -> None:
    with store.keeping:
        in_use = {
            row[0]
            for row in store.db.rows(
                "SELECT slot FROM derived WHERE made_by LIKE ?", f"{store.derived.name}%"
            )
        }
        for reference in references:
            if reference.slot not in in_use:
                for path in store.pictures(reference).values():
                    path.unlink(missing_ok=True)
