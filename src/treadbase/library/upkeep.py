"""Keep a library whole: rebuild what is out of date or damaged, and verify the rest."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from treadbase import shipped
from treadbase.errors import InputError, StorageError
from treadbase.library import derived_files, models
from treadbase.library.editing import check_revision, listed
from treadbase.library.records import Drawn, LibraryAction, Reference
from treadbase.library.store import Store, layout
from treadbase.system.files import delete_tree
from treadbase.system.progress import Progress, silent

if TYPE_CHECKING:
    from treadbase.library.adding.derive import Original
    from treadbase.soles.predictor import Predictor


def catch_up(store: Store, progress: Progress = silent, scheduler: str | None = None) -> list[str]:
    """Rebuild derived data that another model made or that is gone. Returns what could not be."""
    return rebuild(store, store.outdated(), progress, scheduler)


def refresh(store: Store, progress: Progress = silent) -> list[str]:
    """Make the whole index fit to search. Returns what could not be rebuilt, and so is left out."""
    if derived_files.is_sealed(store):
        return catch_up(store, progress)
    unsound = _distinct([*store.outdated(), *derived_files.with_damaged_features(store, progress)])
    left_out = rebuild(store, unsound, progress)
    derived_files.seal(store)
    return left_out


def mend_pictures(
    store: Store, references: Iterable[Reference], progress: Progress = silent
) -> bool:
    """Rebuild those whose pictures are gone or damaged, and say whether there were any."""
    damaged = [r for r in references if not derived_files.has_sound_pictures(store, r)]
    rebuild(store, damaged, progress)
    return bool(damaged)


def rebuild(
    store: Store,
    references: Sequence[Reference],
    progress: Progress = silent,
    scheduler: str | None = None,
) -> list[str]:
    """Derive from these originals again. Returns what could not be."""
    if not references:
        return []
    if store.db.read_only:
        raise StorageError(f"{store.path}: {_cannot_rebuild(references)}")
    from treadbase.library.adding.derive import Derived, Original, derive
    from treadbase.system.parallel import run_jobs

    predictor, lost = store.predictor(), {}

    def original(reference: Reference) -> Original:
        try:
            return _original(store, reference, predictor)
        except StorageError as error:
            lost[reference.id] = error
            return Original(b"", reference.kind, predictor)

    problems, done = [], 0
    results = run_jobs(derive, map(original, references), scheduler)
    for batch in derived_files.in_batches(zip(references, results, strict=True)):
        with derived_files.stocking(store) as shelf:
            for reference, result in batch:
                current = shelf.transaction.with_hash(reference.sha256)
                if not current or current.slot != reference.slot:
                    continue  # Someone else has removed, redrawn or rebuilt it meanwhile.
                if isinstance(result, Derived):
                    shelf.put(current, result)
                    continue
                if current.slot is not None:
                    shelf.transaction.drop_derived(current)
                cause = lost.get(reference.id, result)
                problems.append(f"{reference.file} cannot be searched: {cause}")
        progress(done := done + len(batch), len(references))
    store.sweep()
    return problems


def use_weights(store: Store, path: Path) -> None:
    """Take up a file of weights, or all or none of a folder's."""
    files = models.files_of(path)
    with store.changing() as transaction:
        for part, file in files.items():
            content = file.read_bytes()
            chosen = models.shipped_set_with(part, content) or store.keep_original(content)
            stored = "" if chosen == "research" else chosen
            if stored != (transaction.setting(models.SETTINGS[part]) or ""):
                transaction.set_setting(models.SETTINGS[part], stored)
                transaction.log(LibraryAction.WEIGHTS, f"{file.name} {chosen}")


def begin_with_usual_weights(store: Store) -> None:
    """An empty library that has chosen no weights takes those that `TREADBASE_WEIGHTS` names."""
    if shipped.FOLDER == shipped.RESEARCH or store.count():
        return
    if all(store.setting(name) is None for name in models.SETTINGS.values()):
        use_weights(store, shipped.FOLDER)


def redraw(store: Store, id: int, outline: Drawn, revision: int | None = None) -> None:
    """Derive again within a drawn outline, or turned, and group it again.

    With neither, the model decides.
    """
    from treadbase.library.adding.derive import derive
    from treadbase.library.likeness import Grouper

    reference = store.reference(id)
    check_revision(reference, revision)
    result = derive(_original(store, replace(reference, outline=outline), store.predictor()))
    if isinstance(result, InputError):
        raise result
    if not derived_files.is_sealed(store):  # A damaged record would hide its design.
        refresh(store)
    with derived_files.stocking(store) as shelf:
        transaction = shelf.transaction
        current = transaction.reference(id)
        if current.outline != reference.outline:
            check_revision(current, reference.revision)
        shelf.put(current, result)
        after = replace(current, outline=outline)
        after = Grouper(store).regrouped(transaction, after, result.feet, result.pictures)
        transaction.update(current, after)
        if transaction.changed:
            moved = f", which moved from design {current.design} to design {after.design}"
            note = reference.file + moved * (after.design != current.design)
            transaction.log(LibraryAction.OUTLINE, note)
    store.sweep()


def damage(store: Store, progress: Progress = silent) -> list[str]:
    """What is wrong with the database, its log or the originals, none of which can be rebuilt."""
    problems, originals = store.problems(), store.originals()
    weights = set(store.own_weights().values())
    originals |= dict.fromkeys(weights, "the library's own weights")
    for done, (sha256, file) in enumerate(originals.items(), 1):
        try:
            store.original(sha256)
        except StorageError as error:
            if sha256 in weights or store.holds(sha256):  # It may have just been removed.
                problems.append(f"{file}: {error}")
        progress(done, len(originals))
    return problems


def check(store: Store, progress: Progress = silent) -> tuple[int, list[str]]:
    """Verify everything, rebuild what can be, and compact the index.

    Returns the number rebuilt, and what is wrong.
    """
    problems = damage(store, progress)
    try:
        references = store.references()
    except (ValueError, TypeError, AttributeError):
        # A value is no longer of its column's form, and the log has named the reference.
        return 0, problems
    pictureless = [r for r in references if not derived_files.has_sound_pictures(store, r)]
    damaged = _distinct([*pictureless, *derived_files.with_damaged_features(store, progress)])
    problems += store.mend_lookup()
    if store.db.read_only:
        # An upgrade outdates an archive's derived data, which is no fault of the archive's.
        makers = store.makers()
        damaged = [r for r in damaged if r.made_by == makers[r.kind]]
        return 0, problems + [_cannot_rebuild(damaged)] * bool(damaged)

    unsound = _distinct([*store.outdated(), *damaged])
    failures = rebuild(store, unsound, progress)
    if not derived_files.is_sealed(store):
        derived_files.seal(store)
    store.clear_half_written()
    with store.keeping_files():
        derived_files.compact(store)
        for folder in (store.path / layout.DERIVED).glob("*/"):
            if folder != store.derived:
                # On Windows another program may have it mapped. The next check takes it.
                with suppress(PermissionError):
                    delete_tree(folder)
    return len(unsound) - len(failures), problems + failures


def _original(store: Store, reference: Reference, predictor: "Predictor") -> "Original":
    from treadbase.library.adding.derive import Original

    return Original(
        store.original(reference.sha256),
        reference.kind,
        replace(predictor, any_view=True, variants=reference.variants),
        reference.outline,
        store.models,
        store.original(reference.depth) if reference.depth else None,
    )


def _cannot_rebuild(references: Sequence[Reference]) -> str:
    return (
        f"the derived data of {listed(references)} must be rebuilt, but the library is read-only; "
        "work on a copy"
    )


def _distinct(references: Iterable[Reference]) -> list[Reference]:
    return sorted({r.id: r for r in references}.values(), key=lambda reference: reference.id)
