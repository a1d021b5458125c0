"""The library as programs use it."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from treadbase.errors import NotFoundError, UsageError
from treadbase.library import designs, searching, sharing, upkeep
from treadbase.library.ingest import Outcome, Status, ingest
from treadbase.library.searching import SearchResult
from treadbase.library.sources import gather
from treadbase.library.store import Reference, Store, count_up
from treadbase.marks.mark import Mark
from treadbase.progress import Progress, silent
from treadbase.soles.predictor import DECOMPOSER, Predictor

File = Path | str


@dataclass(frozen=True)
class AddResult:
    outcomes: list[Outcome]
    notes: list[str]  # on catalogue rows and pictures that found no partner

    def count(self, status: Status) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)


class Library:
    """A folder of references. Threads and processes may use one at the same time."""

    def __init__(self, path: File, *, create: bool = True) -> None:
        self.store = Store(Path(path), create=create)

    def __len__(self) -> int:
        return self.store.db.rows("SELECT count(*) FROM refs")[0][0]

    def add(
        self,
        paths: File | Iterable[File] = (),
        *,
        prints: bool = False,
        catalog: File | None = None,
        download: bool = False,
        any_view: bool = False,
        augment: bool = False,
        weights: File | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
        report: Callable[[Outcome], None] = lambda outcome: None,
    ) -> AddResult:
        """Add photos, or lab `prints`, from files and folders. A bad file stops no other."""
        named = [Path(paths)] if isinstance(paths, File) else [*map(Path, paths)]
        catalogue = Path(catalog) if catalog else None
        pictures, notes = gather(
            self.store, named, "print" if prints else "photo", catalogue, download
        )
        if weights:
            self.use_weights(Path(weights))
        notes += upkeep.refresh(self.store, progress, scheduler)
        predictor = replace(
            self.store.predictor(), variants=24 if augment else 1, any_view=any_view
        )
        outcomes = []
        for outcome in ingest(self.store, pictures, predictor, scheduler):
            outcomes.append(outcome)
            report(outcome)
            progress(len(outcomes), len(pictures))
        return AddResult(outcomes, notes)

    def search(
        self,
        marks: File | Mark | Sequence[File | Mark],
        *,
        px_per_cm: float | None = None,
        region: Sequence[float] | None = None,
        upright: bool = False,
        top: int = 20,
        where: Mapping[str, str] | None = None,
        progress: Progress = silent,
    ) -> SearchResult:
        """Candidates for a mark, or for a list of marks of one shoe."""
        listed = [marks] if isinstance(marks, File | Mark) else marks
        if top < 1 or not listed:
            raise UsageError("a search needs a mark, and room for at least one candidate")
        read = [mark if isinstance(mark, Mark) else Mark.read(mark) for mark in listed]
        ready = [
            replace(m, recipe=m.recipe.given(px_per_cm, region, upright=upright)) for m in read
        ]
        left_out = upkeep.refresh(self.store, progress)
        result = searching.search(self.store, ready, top, where or {})
        result.notes.extend(left_out)
        return result

    def references(self, where: Mapping[str, str] | None = None) -> list[Reference]:
        condition, values = searching.matching(where or {})
        return self.store.references(f"{condition} ORDER BY id", *values)

    def find(self, name: str) -> Reference:
        """The one reference with this file name, id or SHA-256, of which eight digits will do."""
        found = self.store.references("file = ?", name) or self.store.references(
            "fold(file) = ?1 OR CAST(id AS TEXT) = ?1 "
            "OR (length(?1) >= 8 AND instr(sha256, ?1) = 1)",
            name.casefold(),
        )
        if not found:
            raise NotFoundError(f"{name}: no such reference; `treadbase list` shows them")
        if len(found) > 1:
            raise UsageError(
                f"{name}: several references fit; name one by id: {[r.id for r in found]}"
            )
        return found[0]

    def remove(self, *names: str) -> None:
        upkeep.remove(self.store, [self.find(name) for name in names])

    def edit(self, id: int, brand: str, model: str, fields: Mapping[str, str]) -> None:
        with self.store.db.writing() as db:
            row = brand.strip(), model.strip(), json.dumps(dict(fields)), id
            db.execute("UPDATE refs SET brand = ?, model = ?, fields = ? WHERE id = ?", row)
            count_up(db, "revision")

    def group(self, *names: str) -> None:
        """Merge these references' designs."""
        designs.merge_designs(self.store, [self.find(name).id for name in names])

    def ungroup(self, *names: str) -> None:
        """Split these references off as a design of their own."""
        designs.split_design(self.store, [self.find(name).id for name in names])

    def use_weights(self, path: Path) -> None:
        """Predict with these weights from now on. The library keeps a copy, and re-indexes."""
        Predictor(path).network  # noqa: B018  (refuses a wrong file before anything changes)
        with self.store.db.writing() as db:
            shipped = path.read_bytes() == DECOMPOSER.read_bytes()
            sha256 = "" if shipped else self.store.keep_original(path.read_bytes())
            db.execute("REPLACE INTO settings VALUES ('weights', ?)", [sha256])

    def check(self, progress: Progress = silent) -> tuple[int, list[str]]:
        """How many references were rebuilt, and what is wrong that could not be put right."""
        return upkeep.check(self.store, progress)

    def export(self, out: File, progress: Progress = silent) -> int:
        upkeep.refresh(self.store, progress)
        return sharing.export(self.store, Path(out), progress)

    def merge(self, other: File, progress: Progress = silent) -> AddResult:
        notes = upkeep.refresh(self.store, progress)
        return AddResult(
            [*sharing.merge(self.store, Store(Path(other), create=False), progress)], notes
        )

    def back_up(self, target: File) -> None:
        upkeep.back_up(self.store, Path(target))
