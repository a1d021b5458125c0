"""Copy a whole library, casework included, while others go on using it."""

import os
import shutil
from pathlib import Path

from treadbase.errors import StorageError, UsageError
from treadbase.library import upkeep
from treadbase.library.store import Store, layout
from treadbase.system import files
from treadbase.system.database import Database
from treadbase.system.progress import Progress, silent
from treadbase.system.vault import Vault


def back_up(store: Store, target: Path, progress: Progress = silent) -> list[str]:
    """Make a copy that opens as a library, and verify it. Returns what is wrong with it.

    A damaged library is still copied, since what is left of it may be all there is.
    """
    if target.exists() or store.path.resolve() in target.resolve().parents:
        raise UsageError(f"{target}: name a new folder outside the library")
    partial = unfinished(target)
    if partial.exists():
        raise UsageError(f"{partial}: left by an unfinished backup; delete it first")
    partial.mkdir(parents=True)
    try:
        problems = _copy(store, partial)
        try:
            problems += upkeep.damage(Store(partial, create=False), progress)
        except StorageError as error:
            problems.append(str(error).replace(str(partial), str(target)))
    except BaseException:
        files.delete_tree(partial)
        raise
    files.replace(partial, target)
    files.sync_folder(target.absolute().parent)
    return problems


def unfinished(target: Path) -> Path:
    """Where a backup lies until it is whole."""
    return target.with_name(f"{target.name}.partial")


def _copy(store: Store, target: Path) -> list[str]:
    """Databases first: the files they name are there already, and none is deleted meanwhile."""
    problems = []
    with store.keeping_files(), Vault(store.path).copied_to(target, read_only=store.db.read_only):
        for database in sorted(store.path.glob("*.sqlite")):
            try:
                Database.copy(database, target / database.name)
            except StorageError as error:
                problems.append(str(error))
                shutil.copy(database, target / database.name)
        _copy_tree(store.path / layout.ORIGINALS, target / layout.ORIGINALS, durable=True)
        _copy_tree(store.path / layout.DERIVED, target / layout.DERIVED, durable=False)
    return problems


def _copy_tree(source: Path, target: Path, *, durable: bool) -> None:
    """Without permissions, so that the copy of a read-only library can be worked on."""
    for folder, _, names in os.walk(source):
        copy = target / Path(folder).relative_to(source)
        copy.mkdir()
        for name in names:
            if not name.startswith("."):
                shutil.copyfile(Path(folder, name), copy / name)
                if durable:
                    with (copy / name).open("r+b") as file:
                        files.sync(file)
        files.sync_folder(copy)
