"""Training folders in the ShoeRinsics authors' layout, read a few pictures at a time."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from treadbase.errors import InputError, UsageError
from treadbase.formats.images import read_image
from treadbase.system.files import by_stem

# By kind: one picture's (H, W, 3) photo, its maps, and the class of its light if it is a render.
Sample = dict[str, np.ndarray]
IN_COLOUR = ("photo", "colourway", "albedo", "normal")


class Folders:
    """Pictures and their maps, from one or more folders. Files pair by stem."""

    def __init__(
        self,
        folders: Sequence[Path],
        lead: str,
        needed: Sequence[str],
        optional: Sequence[str] = (),
    ) -> None:
        self.entries = [e for folder in folders for e in _entries(folder, lead, needed, optional)]
        np.random.default_rng(0).shuffle(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def read(self, number: int) -> Sample:
        """One picture, in a shuffled order that repeats for ever."""
        files = self.entries[number % len(self)]
        maps = {kind: _read(kind, path) for kind, path in files.items()}
        if light := re.search(r"_light_(\d+)$", files["photo"].stem):
            maps["light"] = np.array(int(light[1]))
        return maps


def synthetic_folders(folders: Sequence[Path]) -> Folders:
    """Folders from `synth`, or the authors', which have no prints."""
    return Folders(folders, "render", ("albedo", "depth", "mask", "normal"), ("print",))


def real_folders(folders: Sequence[Path]) -> Folders:
    """Folders from `train prepare`, or the authors'."""
    optional = "albedo", "depth", "print", "colourway", "guessed-depth", "guessed-contact"
    return Folders(folders, "image", ("mask",), optional)


def _entries(
    folder: Path, lead: str, needed: Sequence[str], optional: Sequence[str]
) -> list[dict[str, Path]]:
    if (folder / "train").is_dir():
        folder = folder / "train"
    files = {kind: by_stem(folder / kind) for kind in (*needed, *optional)}
    entries = []
    for stem, path in by_stem(folder / lead).items():
        sole = re.sub(r"_light_\d+$", "", stem)
        named = {kind: paths.get(stem) or paths.get(sole) for kind, paths in files.items()}
        found = {kind: path for kind, path in named.items() if path}
        if found.keys() >= set(needed):
            entries.append({"photo": path, **found})
    if not entries:
        kinds = ", ".join(f"{kind}/" for kind in (lead, *needed))
        raise UsageError(f"{folder}: no picture has a file in each of {kinds}")
    return entries


def _read(kind: str, path: Path) -> np.ndarray:
    try:
        image = read_image(path, grey=kind not in IN_COLOUR)
    except InputError as error:
        raise UsageError(f"{path}: {error}") from None
    return image > 0.5 if kind == "mask" else image
