"""A library's folder of case material: photos, searches' pictures and reports, each named by its
SHA-256. A file is stored once however often it comes, never changes, and is overwritten when it is
erased. The casework database says what each one is.
"""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from treadbase.system import files

FOLDER = "casework"


@dataclass(frozen=True)
class Vault:
    """Its files are readable by their owner alone."""

    library: Path

    def put(self, content: bytes) -> str:
        """Returns its name, once it is on the disk. A damaged copy is replaced."""
        name = hashlib.sha256(content).hexdigest()
        if self.get(name) is None:
            files.write_atomically(self.path(name), content, durable=True, private=True)
        return name

    def get(self, name: str) -> bytes | None:
        """None if it is missing or damaged."""
        with suppress(FileNotFoundError, IsADirectoryError, ValueError):
            content = self.path(name).read_bytes()
            if hashlib.sha256(content).hexdigest() == name:
                return content
        return None

    def path(self, name: str) -> Path:
        return self.library / FOLDER / name[:2] / name

    def paths(self) -> list[Path]:
        """Of all its files, with any that a crash left half written."""
        return list((self.library / FOLDER).glob("*/*"))

    def set_aside(self, path: Path) -> Path:
        """Free a file's name at once, so that the same content can come while it is erased."""
        hidden = path.with_name(f".{path.name[1:]}")  # No longer, so that a full disk takes it.
        with suppress(FileNotFoundError):
            files.replace(path, hidden)
        return hidden

    def erase(self, paths: Iterable[Path]) -> None:
        """The caller holds `lock`. It needs no room on the disk."""
        for path in paths:
            with suppress(FileNotFoundError), path.open("r+b") as file:
                files.wipe(file)
            files.delete(path)

    def lock(self) -> FileLock:
        """Nothing is erased by another while this is held."""
        return FileLock(self.library / f".{FOLDER}.lock")

    @contextmanager
    def copied_to(self, library: Path, *, read_only: bool) -> Iterator[None]:
        """For a backup, whose databases are copied in the block. What they name then follows."""
        with nullcontext() if read_only else self.lock():
            yield
            copies = {
                path: Vault(library).path(path.name)
                for path in self.paths()
                if not files.is_hidden(path.name)
            }
            for path, copy in copies.items():
                copy.parent.mkdir(parents=True, exist_ok=True)
                files.create(copy, private=True)
                with path.open("rb") as original, copy.open("wb") as file:
                    shutil.copyfileobj(original, file)
                    files.sync(file)
            for folder in {above for copy in copies.values() for above in copy.parents[:2]}:
                files.sync_folder(folder)
