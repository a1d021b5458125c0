"""The library as programs use it.

Whatever runs a model is imported when it is called, so that listing and editing need no torch.
"""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from treadbase.errors import NotFoundError, UsageError
from treadbase.library import (
    backup,
    designs,
    editing,
    exporting,
    review,
    sharing,
    undoing,
    upkeep,
    uppers,
)
from treadbase.library.adding.runs import Run, running
from treadbase.library.records import (
    REGROUPINGS,
    Account,
    Change,
    Name,
    Outcome,
    Reference,
    Skipped,
    Source,
    Status,
    Suggestion,
)
from treadbase.library.store import Store
from treadbase.matching import tags
from treadbase.shipped import set_or_path
from treadbase.system.files import read_file, shown_name
from treadbase.system.progress import MAX_NOTES, Progress, silent

if TYPE_CHECKING:
    from treadbase.library.adding.incoming import Incoming
    from treadbase.library.likeness import Alike
    from treadbase.library.results import SearchResult
    from treadbase.library.searching.scope import Scope
    from treadbase.marks.mark import Mark
    from treadbase.matching.matcher import Matcher

File = Path | str
Where = Mapping[str, str] | None
Report = Callable[[Outcome], None]
AUGMENTED_VARIANTS = 24


@dataclass(frozen=True)
class AddResult:
    """What became of each picture, and the run's account, which also counts what gave none."""

    outcomes: list[Outcome]
    notes: list[str]  # the run's own, and then on what it left out
    account: Account

    def count(self, status: Status) -> int:
        """How many pictures ended so."""
        return sum(outcome.status == status for outcome in self.outcomes)


class Library:
    """A folder of references. Threads and processes may use one at the same time."""

    def __init__(self, path: File, *, create: bool = True) -> None:
        self.store = Store(Path(path), create=create)
        if create:
            upkeep.begin_with_usual_weights(self.store)

    def __len__(self) -> int:
        return self.store.count()

    @property
    def matcher(self) -> "Matcher":
        """What describes this library's references, and searches them."""
        return self.store.matcher

    def acting_as(self, who: str) -> "Library":
        """The same library, with changes logged under this name and not the account's."""
        other = copy.copy(self)
        other.store = self.store.acting_as(who)
        return other

    def add(
        self,
        paths: File | Iterable[File] = (),
        *,
        prints: bool = False,
        catalog: File | None = None,
        download: bool = False,
        any_view: bool = False,
        augment: bool = False,
        restore: bool = False,
        weights: File | Iterable[File] | None = None,
        depth: File | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
        report: Report = lambda outcome: None,
        run: Run | None = None,
        uploaded: Mapping[str, Path | None] | None = None,
    ) -> AddResult:
        """Add photos, or lab `prints`, from files and folders. A bad file stops no other.

        What was removed stays out, unless it is the one file named or `restore` is set. `depth`
        is a folder of depth maps, named as the photos are, to use in place of the model's.
        `uploaded` replaces `paths` and `catalog`: where each file lies, by its path as it was sent.
        """
        from treadbase.library.adding.ingest import ingest
        from treadbase.library.adding.sources import Request, gather

        named = [Path(paths)] if isinstance(paths, File) else [*map(Path, paths)]
        catalogue, maps = (Path(path) if path else None for path in (catalog, depth))
        request = Request(
            named, "print" if prints else "photo", catalogue, download, maps, uploaded
        )
        pictures = gather(self.store, request)
        for own in [weights] if isinstance(weights, File) else weights or ():
            self.use_weights(own)
        variants = AUGMENTED_VARIANTS if augment else 1
        predictor = replace(self.store.predictor(), variants=variants, any_view=any_view)
        restore = restore or (len(named) == len(pictures) == 1 and named[0].is_file())
        with nullcontext(run) if run else self.run(_title(named or [Path(catalog or "")])) as run:
            for note in [*pictures.notes(), *upkeep.catch_up(self.store, progress, scheduler)]:
                run.note(note)
            run.record_all(pictures.left_out())
            taken = ingest(self.store, pictures, predictor, scheduler, run=run, restore=restore)
            outcomes = _followed(taken, len(pictures), progress, report)
        return self._result(run, outcomes)

    def run(self, title: str) -> AbstractContextManager[Run]:
        """Begin a run, whose account `take_in` fills. It ends with the block."""
        return running(self.store, title)

    def take_in(
        self,
        pictures: Iterable["Incoming | Outcome"],
        scheduler: str | None = None,
        run: Run | None = None,
    ) -> Iterator[Outcome]:
        """Add pictures as they come, from anywhere. Each is stored before its outcome is given."""
        from treadbase.library.adding.ingest import ingest

        upkeep.catch_up(self.store, scheduler=scheduler)
        return ingest(self.store, pictures, self.store.predictor(), scheduler, run=run)

    def runs(self) -> list[Account]:
        """The totals of each run, the latest first."""
        return self.store.runs.accounts()

    def entries(self, run: int, statuses: Collection[str] = ()) -> Iterator[tuple[int, Outcome]]:
        """What became of each thing in a run, numbered, with what needs attention first."""
        return self.store.runs.all_entries(self.store.runs.account(run).id, statuses)

    def take(
        self,
        run: int,
        entries: Iterable[int],
        *,
        progress: Progress = silent,
        report: Report = lambda outcome: None,
        into: Run | None = None,
    ) -> AddResult:
        """Take in after all what a run left out, skipped or could not fetch."""
        from treadbase.library.adding import second_chance

        chosen = second_chance.chosen(self.store, run, entries)
        with nullcontext(into) if into else self.run(second_chance.title(run)) as taking:
            taken = second_chance.take(self.store, chosen, taking)
            outcomes = _followed(taken, 0, progress, report)
        return self._result(taking, outcomes)

    def search(
        self,
        marks: "File | Mark | Sequence[File | Mark]",
        *,
        px_per_cm: float | None = None,
        region: Sequence[float] | None = None,
        upright: bool = False,
        top: int = 20,
        where: Mapping[str, str] | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> "SearchResult":
        """Candidates for a mark, or for a list of marks of one shoe."""
        from treadbase.marks.mark import Mark

        listed = [marks] if isinstance(marks, File | Mark) else marks
        if top < 1 or not listed:
            raise UsageError("a search needs a mark, and room for at least one candidate")
        read = [mark if isinstance(mark, Mark) else Mark.read(mark) for mark in listed]
        ready = [
            replace(m, recipe=m.recipe.given(px_per_cm, region, upright=upright)) for m in read
        ]

        with self.searcher(where, scheduler, progress) as searcher:
            return searcher.search(ready, top, progress)

    def searcher(
        self,
        where: Mapping[str, str] | None = None,
        scheduler: str | None = None,
        progress: Progress = silent,
    ) -> AbstractContextManager["Scope"]:
        """For many searches, in any threads, that share one reading of the library."""
        from treadbase.library.searching.scope import opened

        return opened(self.store, where or {}, scheduler, progress)

    def more_like(self, name: str, top: int = 20) -> list["Alike"]:
        """The other designs whose treads are most like this reference's, best first."""
        from treadbase.library.likeness import more_like

        upkeep.refresh(self.store)
        upkeep.mend_pictures(self.store, [self.find(name)])
        return more_like(self.store, self.find(name), top)

    def references(
        self, where: Where = None, text: str = "", since: date | None = None
    ) -> list[Reference]:
        """Those that pass the filters, hold each word of `text` and came `since`, oldest first."""
        return self.store.references(where, text, since)

    def names(self, name: str) -> list[Name]:
        """Every make and model of a reference's design."""
        return self.store.names(self.find(name).design)

    def patterns(self, name: str) -> tags.Patterns:
        """The tags of a reference's design."""
        return self.store.patterns(self.find(name).design)

    def sources(self) -> list[Source]:
        """What each folder, catalogue and shop gave, the latest first."""
        return self.store.sources()

    def history(self, name: str | None = None) -> list[Change]:
        """The changes to one reference, or to all, newest first."""
        return self.store.history(self.find(name).sha256 if name else None)

    def find(self, name: str) -> Reference:
        """The one reference with this file name, id or SHA-256, of which eight digits will do."""
        found = self.store.called(name)
        if not found:
            raise NotFoundError(f"{name}: no such reference; `treadbase list` shows them")
        if len(found) > 1:
            raise UsageError(
                f"{name}: several references fit; name one by id: {[r.id for r in found]}"
            )
        return found[0]

    def remove(self, *names: str) -> None:
        """Remove these references, all or none."""
        editing.remove(self.store, [self.find(name).id for name in names])

    def edit(self, id: int, brand: str, model: str, fields: Mapping[str, str]) -> None:
        """Replace a reference's brand, model and fields."""
        editing.edit(self.store, id, brand, model, fields)

    def tag(self, name: str, patterns: str | None) -> None:
        """Set a design's tags, as in "toe:zigzag heel:bar". With None, the model's stand again."""
        corrected = None if patterns is None else tags.in_each_zone(tags.read_tags(patterns))
        designs.correct_tags(self.store, self.find(name).id, corrected)

    def group(self, *names: str) -> int | None:
        """Merge these references' designs. Returns the change's number, if they were apart."""
        return designs.merge(self.store, [self.find(name).id for name in names])

    def ungroup(self, *names: str) -> int:
        """Split these references off as a design of their own. Returns the change's number."""
        return designs.split(self.store, [self.find(name).id for name in names])

    def attach_upper(self, name: str, picture: File) -> None:
        """Make a picture file one of a reference's uppers."""
        path = Path(picture)
        uppers.attach_file(self.store, self.find(name).id, shown_name(path), read_file(path))

    def detach_upper(self, name: str, upper: str) -> None:
        """Take from a reference the upper with this file name or SHA-256."""
        reference = self.find(name)
        found = [view for view in self.uppers(name) if upper in (view.file, view.sha256)]
        if len(found) != 1:
            raise UsageError(f"{upper}: name one of the uppers of {reference.file}")
        uppers.detach(self.store, reference.id, found[0].sha256)

    def uppers(self, name: str) -> list[Skipped]:
        """The pictures that show a reference's upper."""
        return self.store.uppers(self.find(name))

    def not_a_sole(self, name: str) -> None:
        """Turn a reference into another view, and so into the upper of its product's sole."""
        uppers.not_a_sole(self.store, self.find(name).id)

    def doubts(self) -> tuple[list[Reference], list[Suggestion]]:
        """The references that need a look, and the pairs of designs that may be related."""
        return self.store.doubtful(), self.store.suggestions()

    def accept(self, name: str) -> int | None:
        """Say that a doubtful reference is right. Returns the change's number, if it was one."""
        return review.accept(self.store, self.find(name).id)

    def keep_apart(self, one: str, other: str) -> int | None:
        """Say that two references' designs differ. Returns the change's number, if they are two."""
        return review.keep_apart(self.store, self.find(one).id, self.find(other).id)

    def look_again(self, progress: Progress = silent) -> None:
        """Compare every reference with the others, and raise doubts. Nothing is regrouped."""
        review.look_again(self.store, progress)

    def undo(self, change: int | None = None) -> Change:
        """Undo the change with this number, or else the latest merge or split of designs."""
        if change is None:
            standing = (c for c in self.store.history(routine=False) if c.undoable)
            if not (change := next((c.id for c in standing if c.action in REGROUPINGS), None)):
                raise UsageError("there is no merge or split to undo")
        undoing.undo(self.store, change)
        return self.store.change(change)

    def use_weights(self, path: File) -> None:
        """Work from now on with the set "research" or "free", or with a lab's own weights.

        Those are a file, or a folder from `train all`, and the library keeps a copy. Whatever the
        new weights make is derived again.
        """
        upkeep.use_weights(self.store, Path(path) if Path(path).exists() else set_or_path(path))

    def check(self, progress: Progress = silent) -> tuple[int, list[str]]:
        """How many references were rebuilt, and what is wrong that could not be put right."""
        return upkeep.check(self.store, progress)

    def export(
        self,
        out: File,
        progress: Progress = silent,
        *,
        where: Where = None,
        text: str = "",
        since: date | None = None,
    ) -> int:
        """Write prints, depth maps and a table to a new folder. Returns how many references.

        A name that ends in .zip gives a parcel instead, which another library can `merge`.
        """
        chosen = _chosen(self.store, where, text, since)
        is_parcel = Path(out).suffix.lower() == sharing.PARCEL_SUFFIX
        write = sharing.write_parcel if is_parcel else exporting.export
        write(self.store, chosen, Path(out), progress)
        return len(chosen)

    def merge(
        self,
        other: File,
        progress: Progress = silent,
        *,
        where: Where = None,
        text: str = "",
        since: date | None = None,
        report: Report = lambda outcome: None,
        run: Run | None = None,
    ) -> AddResult:
        """Take in references from a parcel or another library, which is left as it is."""
        with sharing.opened(Path(other)) as theirs:
            chosen = _chosen(theirs, where, text, since)
            with nullcontext(run) if run else self.run(_title([Path(other)])) as run:
                problems = [f"in {other}, {problem}" for problem in theirs.problems()]
                for note in problems + upkeep.catch_up(self.store, progress):
                    run.note(note)
                taken = sharing.merge(self.store, theirs, chosen, run)
                outcomes = _followed(taken, len(chosen), progress, report)
        return self._result(run, outcomes)

    def back_up(self, target: File, progress: Progress = silent) -> list[str]:
        """Copy the library and its cases. Returns what is wrong with the copy's references."""
        return backup.back_up(self.store, Path(target), progress)

    def _result(self, run: Run, outcomes: list[Outcome]) -> AddResult:
        left_out = self.store.runs.entries(run.id, ["left out"], size=MAX_NOTES).values()
        notes = [f"{outcome.where}: {outcome.reason}" for outcome in left_out]
        return AddResult(outcomes, run.notes + notes, run.account())


def _chosen(store: Store, where: Where, text: str, since: date | None) -> list[Reference]:
    if not (chosen := store.references(where, text, since)) and (where or text or since):
        raise UsageError("no reference passes the filter; `treadbase list` shows what there is")
    return chosen


def _title(paths: Sequence[Path]) -> str:
    more = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return f"{paths[0].resolve()}{more}"


def _followed(
    outcomes: Iterable[Outcome], total: int, progress: Progress, report: Report
) -> list[Outcome]:
    met = []
    for outcome in outcomes:
        met.append(outcome)
        report(outcome)
        progress(len(met), total and max(total, len(met)))  # A file may have several pages.
    return met
