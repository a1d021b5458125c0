"""What lies beside the bundle's Python, and the ZIP that holds it all."""

import hashlib
import shutil
import zipfile
from collections.abc import Sequence
from pathlib import Path

from portable.runtime import Part, Platform

HERE = Path(__file__).parent
HASHES = "SHA256SUMS"
# Windows allows a path 259 characters. This leaves 100 for the folder that it is unpacked in.
LONGEST_PATH = 159


def add_launchers(platform: Platform, folder: Path) -> None:
    """The files that a user opens."""
    shutil.copytree(HERE / platform.name, folder, dirs_exist_ok=True)
    shutil.copy(HERE / "README.txt", folder)


def add_licences(parts: Sequence[Part], folder: Path) -> None:
    """One file for each part, and an index of them."""
    folder.mkdir()
    index = []
    for part in parts:
        name = f"{part.name}-{part.version}.txt"
        texts = [f"==== {file} ====\n\n{text}" for file, text in part.texts.items()]
        if texts:
            (folder / name).write_text("\n\n".join(texts), "utf-8")
        where = name if texts else "its makers supply no text"
        index.append(f"{part.name} {part.version}: {part.terms} ({where})\n")
    (folder / "INDEX.txt").write_text("".join(index), "utf-8")


def pack(folder: Path, out: Path, level: int) -> int:
    """Zip a folder under its own name, with a list of hashes. Returns its unpacked bytes.

    A link becomes a copy, since many unpackers would make it a small text file.
    """
    files = {p.relative_to(folder).as_posix(): p for p in sorted(folder.rglob("*")) if p.is_file()}
    if len(longest := f"{folder.name}/{max(files, key=len)}") > LONGEST_PATH:
        raise SystemExit(f"{longest}: too long for Windows to unpack")

    hashes, unfinished = [], out.with_name(f"{out.name}.partial")
    with zipfile.ZipFile(
        unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=level, strict_timestamps=False
    ) as archive:
        for name, path in files.items():
            archive.write(path, f"{folder.name}/{name}")
            with path.open("rb") as file:
                hashes.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {name}\n")
        (folder / HASHES).write_bytes("".join(hashes).encode())
        archive.write(folder / HASHES, f"{folder.name}/{HASHES}")
        size = sum(member.file_size for member in archive.infolist())
    unfinished.replace(out)
    return size
