"""Finding, naming, hashing and safely writing files."""

import hashlib
import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from treadbase.errors import InputError

MAX_FILE_BYTES = 900 << 20
RAW_SUFFIXES = {".dng", ".nef", ".cr2", ".cr3", ".arw", ".orf", ".raf", ".rw2", ".pef"}
PICTURE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff"),
    *(".webp", ".avif", ".heic", ".heif", ".bmp", ".gif"),
    *RAW_SUFFIXES,
}


def find_pictures(paths: Iterable[Path | str]) -> list[Path]:
    """Named files as they are, and the pictures anywhere below named folders, in a fixed order."""
    found: list[Path] = []
    for path in map(Path, paths):
        if not path.is_dir():
            found.append(path)
            continue
        found += sorted(
            file
            for file in path.rglob("*")
            if file.suffix.lower() in PICTURE_SUFFIXES
            and not any(part.startswith(".") for part in file.relative_to(path).parts)
            and not file.is_dir()
        )
    return list(dict.fromkeys(found))


def by_stem(folder: Path) -> dict[str, Path]:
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
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_atomically(path: Path, content: bytes, *, durable: bool = False) -> None:
    """A reader, or a run after a crash, sees the whole file or none of it.

    With `durable`, the content also survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
