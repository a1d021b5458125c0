"""Take pictures into a library. They are committed as they come, so an interrupted run resumes."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from treadbase.errors import InputError, NotASoleError, StorageError
from treadbase.formats.decoding import UnreadableError
from treadbase.library import derived_files, upkeep
from treadbase.library.adding.derive import Derived, Original, derive
from treadbase.library.adding.incoming import Foreign, Incoming, Page, pages_of
from treadbase.library.adding.runs import Run
from treadbase.library.derived_files import Shelf
from treadbase.library.editing import filled, listed
from treadbase.library.likeness import Grouper, Relative, gather_strays, suggest
from treadbase.library.records import (
    NOT_A_SOLE,
    REMOVED_EARLIER,
    WARNING_OPENING,
    Details,
    LibraryAction,
    Listing,
    Outcome,
    Reference,
    Skipped,
    Status,
)
from treadbase.library.store import Store, Transaction
from treadbase.library.text import tidy_brand, tidy_model
from treadbase.soles.predictor import Predictor
from treadbase.system.database import now
from treadbase.system.parallel import run_jobs

Deriver = Callable[[Original], Derived | InputError]


def ingest(
    store: Store,
    pictures: Iterable[Incoming | Outcome],
    predictor: Predictor,
    scheduler: str | None = None,
    *,
    run: Run | None = None,
    restore: bool = False,
    derive: Deriver = derive,
) -> Iterator[Outcome]:
    """An outcome for each picture, in order. Once it is yielded, the picture is safely stored.

    An outcome among the pictures only takes its place in the `run`'s account. What someone has
    removed stays out, unless `restore` is set. A benchmark may `derive` in its own way.
    """
    intake = _Intake(store, predictor, restore, Grouper(store))
    waiting: deque[Page | Outcome] = deque()

    def jobs() -> Iterator[Original | None]:
        for picture in pictures:
            for page in [picture] if isinstance(picture, Outcome) else intake.read(picture):
                waiting.append(page)
                yield intake.work_for(page) if isinstance(page, Page) else None

    for results in derived_files.in_batches(
        run_jobs(partial(_derive_if_any, derive), jobs(), scheduler)
    ):
        intake.verify_index_before(results)
        with derived_files.stocking(store) as shelf:
            outcomes = [intake.keep(shelf, waiting.popleft(), result) for result in results]
            for outcome in outcomes:
                if run:
                    run.record(shelf.transaction, outcome)
        yield from outcomes


def _derive_if_any(derive: Deriver, original: Original | None) -> Derived | InputError | None:
    return derive(original) if original else None


@dataclass
class _Intake:
    store: Store
    predictor: Predictor
    restore: bool
    grouper: Grouper
    index_is_verified: bool = False

    def read(self, picture: Incoming) -> Iterable[Page | Outcome]:
        """A download is repeated only if the library's copy is gone or damaged."""
        content = None
        if picture.url and (sha256 := self.store.downloaded(picture.url)):
            if not self.restore and self.store.was_removed(sha256, picture.kind):
                return [picture.ends("left out", REMOVED_EARLIER, sha256)]
            content = self._stored(sha256)
        try:
            depth = picture.depth() if picture.depth else None
            return pages_of(picture, content or picture.read(), depth)
        except (InputError, StorageError) as error:
            return [picture.ends("failed", str(error))]

    def work_for(self, page: Page) -> Original | None:
        """What the models must do, if anything."""
        picture, predictor = page.picture, self.predictor
        with self.store.snapshot() as held:
            known, view = held.with_hash(page.sha256), held.skipped(page.sha256)
            stays_out = not self.restore and held.was_removed(page.sha256, picture.kind)
        if known and known.kind == picture.kind and _brings_new_depth(page, known):
            picture = replace(picture, outline=known.outline)
            predictor = replace(predictor, any_view=True)
        elif known or stays_out:
            return None
        insisted_on = picture.kind == "print" or predictor.any_view or bool(picture.outline)
        if view and view.reason == NOT_A_SOLE:  # Neither a folder nor another lab undoes that.
            insisted_on = insisted_on and picture.is_stored and not picture.foreign
        if view and view.other_view and not insisted_on:
            return None
        return Original(
            page.content, picture.kind, predictor, picture.outline, self.store.models, page.depth
        )

    def verify_index_before(self, results: list[Derived | InputError | None]) -> None:
        """Once, before the first tread is grouped: a damaged record would hide its design."""
        if not self.index_is_verified and any(isinstance(r, Derived) for r in results):
            upkeep.refresh(self.store)
            self.index_is_verified = True

    def keep(
        self, shelf: Shelf, page: Page | Outcome, result: Derived | InputError | None
    ) -> Outcome:
        """Store it as things stand now: an equal file or another writer may have got in first."""
        if isinstance(page, Outcome):
            return page
        transaction, picture = shelf.transaction, page.picture
        if isinstance(result, UnreadableError):  # There is nothing to look at, so it is not kept.
            return page.ends(picture.unreadable(result).status, str(result))
        if known := transaction.with_hash(page.sha256):
            outcome = self._update(shelf, page, known, result)
        elif not self.restore and transaction.was_removed(page.sha256, picture.kind):
            outcome = page.ends("left out", REMOVED_EARLIER)
        elif isinstance(result, Derived):
            outcome = self._add(shelf, page, result)
        else:
            outcome = self._set_aside(transaction, page, result)
        if picture.url and page.number == 1:
            transaction.note_download(picture.url, page.sha256)
        return outcome

    def _add(self, shelf: Shelf, page: Page, derived: Derived) -> Outcome:
        transaction, picture = shelf.transaction, page.picture
        sha256 = self.store.keep_original(page.content)
        kin = self.grouper.kin(transaction, derived.feet, derived.pictures)
        reference = Reference(
            0,
            sha256,
            picture.name,
            picture.kind,
            added=now(),
            design=_design_for(transaction, kin, picture.foreign),
            variants=self.predictor.variants,
            outline=picture.outline,
            depth=self.store.keep_original(page.depth) if page.depth else None,
        )
        if picture.foreign:
            theirs = picture.foreign.reference
            reference = replace(reference, overruled=theirs.overruled, tags=theirs.tags)
        if view := transaction.skipped(sha256):
            reference = filled(reference, _tidied(view.details))
        reference = transaction.add(filled(reference, _names_of(picture, reference)))
        shelf.put(reference, derived)
        gathered = [] if picture.foreign else gather_strays(transaction, reference, kin)
        suggest(transaction, reference, kin)
        _list(transaction, picture, sha256)
        through = f", through which {listed(gathered)} joined its design" if gathered else ""
        transaction.log(LibraryAction.ADD, picture.name + through)
        return page.ends("added", derived.doubt and f"{WARNING_OPENING}{derived.doubt}")

    def _update(
        self, shelf: Shelf, page: Page, known: Reference, result: Derived | InputError | None
    ) -> Outcome:
        """A known picture gains only what it lacks, so edits are never overwritten."""
        transaction, picture = shelf.transaction, page.picture
        if known.kind != picture.kind:
            return page.ends("refused", f"already in as a {known.kind}; remove it first")
        restored = self._restore_original(known.sha256, page.content)
        after = filled(known, _names_of(picture, known))
        if page.depth and result and _brings_new_depth(page, known):
            if isinstance(result, InputError):
                return page.ends("refused", str(result))
            after = replace(after, depth=self.store.keep_original(page.depth))
            shelf.put(known, result)
            after = self.grouper.regrouped(transaction, after, result.feet, result.pictures)
        elif page.depth and known.depth and known.depth == page.depth_sha256:
            restored |= self._restore_original(known.depth, page.depth)
        transaction.update(known, after)
        _list(transaction, picture, known.sha256)
        status: Status = "updated" if restored or transaction.changed else "unchanged"
        if transaction.changed:
            transaction.log(LibraryAction.UPDATE, known.file)
        reason = "" if known.file == picture.name else f"the same as {known.file}"
        return page.ends(status, reason)

    def _set_aside(self, transaction: Transaction, page: Page, error: InputError | None) -> Outcome:
        """Keep it for review: another view shows the upper, and a missed sole can be outlined."""
        picture, sha256, other_view = page.picture, page.sha256, isinstance(error, NotASoleError)
        known = transaction.skipped(sha256)
        if known:
            gains_details = known.details == Details()
            view = replace(known, details=picture.details) if gains_details else known
        elif error:
            view = Skipped(
                sha256, picture.name, str(error), other_view, picture.details, now(), picture.kind
            )
        else:
            return page.ends("left out", REMOVED_EARLIER)
        self._restore_original(sha256, page.content)
        if view != known:
            transaction.put_skipped(view)
        _list(transaction, picture, sha256)
        if transaction.changed:
            transaction.log(LibraryAction.SKIP, view.file)
        status: Status = "refused" if error and not other_view else "skipped"
        return page.ends(status, str(error or view.reason))

    def _stored(self, sha256: str) -> bytes | None:
        try:
            return self.store.original(sha256)
        except StorageError:
            return None

    def _restore_original(self, sha256: str, content: bytes) -> bool:
        """Write the library's copy if it is missing or damaged, and say whether it was."""
        if lost := self._stored(sha256) is None:
            self.store.keep_original(content)
        return lost


def _design_for(transaction: Transaction, kin: list[Relative], foreign: Foreign | None) -> int:
    """What another lab keeps together stays together, and what it keeps apart, apart."""
    for sha256 in foreign.kin if foreign else ():
        if relative := transaction.with_hash(sha256):
            return relative.design
    if not (same := [relative.reference.design for relative in kin if relative.is_same]):
        return transaction.new_design()
    design = max(same, key=lambda design: transaction.count_members(design) > 1)
    if foreign and any(r.sha256 in foreign.everything for r in transaction.members(design)):
        return transaction.new_design()
    return design


def _tidied(details: Details) -> Details:
    model = tidy_model(details.model, details.brand)
    return replace(details, brand=tidy_brand(details.brand), model=model)


def _names_of(picture: Incoming, reference: Reference) -> Details:
    """Another library's names have been tidied already, or else chosen by a person."""
    if picture.foreign:
        return picture.details
    published = picture.details.brand, picture.details.model
    for said in reference.listings:  # Its name stays as it was first tidied.
        if (said.original_brand, said.original_model) == published:
            return replace(picture.details, brand=said.brand, model=said.model)
    return _tidied(picture.details)


def _brings_new_depth(page: Page, known: Reference) -> bool:
    return bool(page.depth) and page.depth_sha256 != known.depth and not page.picture.foreign


def _list(transaction: Transaction, picture: Incoming, sha256: str) -> None:
    """Record what the picture's source says of it."""
    for theirs in picture.foreign.reference.listings if picture.foreign else ():
        transaction.put_listing(theirs, seen_again=True)
    details, tidy = picture.details, _tidied(picture.details)
    if picture.foreign or (details == Details() and transaction.listings(sha256)):
        return
    listing = Listing(
        sha256,
        source=details.source or picture.origin or Path(picture.where).absolute().parent.name,
        product=details.product,
        brand=tidy.brand,
        model=tidy.model,
        original_brand=details.brand,
        original_model=details.model,
        code=details.code,
        address=details.address,
        first_seen=now(),
        last_seen=now(),
    )
    # Reading a folder again says nothing about whether a shop still sells the shoe.
    transaction.put_listing(listing, seen_again=picture.url is not None)
