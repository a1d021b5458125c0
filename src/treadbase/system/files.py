"""Finding, naming, hashing and safely writing files."""

import errno
import hashlib
import io
import os
import shutil
import sys
import time
import uuid
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from pathlib import Path

from treadbase.errors import InputError, UsageError

WINDOWS = os.name == "nt"
RETRY_PAUSES_SECONDS = (0.01, 0.05, 0.2, 0.5, 1, 2)
OWNER_ONLY = 0o600
MAX_FILE_BYTES = 900 << 20
SYSTEM_FOLDERS = {"$recycle.bin", "recycler", "system volume information", "__macosx", "@eadir"}
RAW_SUFFIXES = {".dng", ".nef", ".cr2", ".cr3", ".arw", ".orf", ".raf", ".rw2", ".pef"}
PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"),
    *(".webp", ".avif", ".heic", ".heif", ".bmp", ".gif", ".jxl", ".pdf"),
    *RAW_SUFFIXES,
}


def find_pictures(paths: Iterable[Path | str]) -> list[Path]:
    """Named files as they are, and the pictures anywhere below named folders, in a fixed order."""
    return find_files(paths, PICTURE_SUFFIXES)


def find_files(paths: Iterable[Path | str], suffixes: Container[str] | None = None) -> list[Path]:
    """Likewise, for files with these suffixes or with any."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        below = [
            file
            for file in path.rglob("*")
            if (suffixes is None or file.suffix.lower() in suffixes)
            and not any(map(is_hidden, file.relative_to(path).parts))
            and not file.is_dir()
        ]
        # Paths themselves would sort without regard to case on Windows, and with it elsewhere.
        found += sorted(below, key=lambda file: file.parts)
    return list(dict.fromkeys(found))


def is_hidden(name: str) -> bool:
    """Whether a file or a folder is one that an operating system keeps for itself."""
    return name.startswith(".") or name.casefold() in SYSTEM_FOLDERS


def by_stem(folder: Path) -> dict[str, Path]:
    """The pictures below a folder, by their names less the suffix. A missing folder has none."""
    return {path.stem: path for path in find_pictures([folder])} if folder.is_dir() else {}


def distinct_stems(paths: list[Path]) -> list[str]:
    """Each path's stem, numbered where it repeats. Case is ignored, as on Windows and macOS."""
    reserved = {path.stem.casefold() for path in paths}
    taken: set[str] = set()
    stems = []
    for path in paths:
        stem, copy = path.stem, 1
        while stem.casefold() in taken or (copy > 1 and stem.casefold() in reserved):
            copy += 1
            stem = f"{path.stem}-{copy}"
        taken.add(stem.casefold())
        stems.append(stem)
    return stems


def read_file(path: Path) -> bytes:
    """A user's file. One that is too large or cannot be read raises an `InputError`."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"larger than {MAX_FILE_BYTES >> 20} MB; reduce it")
        return path.read_bytes()
    except OSError as error:
        raise InputError(error.strerror or "it cannot be read") from None


def shown_name(path: Path) -> str:
    """The file's name as valid text, whatever bytes the file system holds."""
    return os.fsencode(path.name).decode(errors="replace")


def sha256_of(path: Path) -> str:
    """The file's hash in hexadecimal, found without holding it all in memory."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(
    path: Path, content: bytes, *, durable: bool = False, private: bool = False
) -> None:
    """A reader, or a run after a crash, sees the whole file or none of it.

    With `durable`, it also survives a power cut. With `private`, only its owner can read it.
    """
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        create(partial, private=private)
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                sync(file)
        replace(partial, path)
    except OSError as error:  # The user has never heard of the partial file.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        delete(partial)
    if durable:
        for entry in (path, *new_folders):
            sync_folder(entry.parent)


def require_replaceable(path: Path | None) -> None:
    """Refuse now, and not after long work, a file that Windows' viewer of it keeps locked."""
    if WINDOWS and path and path.exists():
        try:
            path.open("r+b").close()
        except PermissionError:
            raise UsageError(f"{path}: it cannot be written; is it open somewhere?") from None


def create(path: Path, *, private: bool) -> None:
    """An empty file. A private one that root makes goes to the folder's owner, who will need it."""
    path.touch(OWNER_ONLY if private else 0o666)
    if sys.platform != "win32" and private and os.geteuid() == 0:
        folder = path.parent.stat()
        with suppress(OSError):
            os.chown(path, folder.st_uid, folder.st_gid)


def sync(file: io.IOBase) -> None:
    """Make what was written to an open file survive a power cut."""
    file.flush()
    os.fsync(file.fileno())
    if sys.platform == "darwin":  # There, fsync leaves it in the drive's own cache.
        import fcntl

        with suppress(OSError):  # Network shares have no such cache to empty.
            fcntl.fcntl(file, fcntl.F_FULLFSYNC)


def sync_folder(folder: Path) -> None:
    """Make the names in a folder survive a power cut. Windows does so by itself."""
    if WINDOWS:
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Some network shares cannot.
            raise
    finally:
        os.close(descriptor)


def replace(source: Path, target: Path) -> None:
    """Rename a file or a folder, over any file that is there."""
    _patiently(lambda: source.replace(target))


def delete(path: Path) -> None:
    """Delete a file, if it is there."""
    _patiently(lambda: path.unlink(missing_ok=True))


def delete_tree(folder: Path) -> None:
    """Delete a folder and all that it holds, if it is there."""
    with suppress(FileNotFoundError):
        _patiently(lambda: shutil.rmtree(folder))


def make_private(path: Path) -> None:
    """Let only its owner read a file, if it is there and ours. On Windows, its folder decides."""
    with suppress(FileNotFoundError, PermissionError):
        if path.stat().st_mode & 0o077:
            path.chmod(OWNER_ONLY)


def wipe(file: io.IOBase) -> None:
    """Overwrite an open file with zeros, and empty it. Deleting would leave it on the disk."""
    size, block = file.seek(0, os.SEEK_END), 1 << 20
    file.seek(0)
    for start in range(0, size, block):
        file.write(bytes(min(block, size - start)))
    sync(file)
    file.truncate(0)


def _patiently(change: Callable[[], object]) -> None:
    """Windows refuses while a reader, a virus scanner or an indexer has the file open."""
    for pause in RETRY_PAUSES_SECONDS if WINDOWS else ():
        try:
            change()
        except PermissionError:
            time.sleep(pause)
        else:
            return
    change()
