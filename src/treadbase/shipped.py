"""The weights that come with Treadbase, and digests that name what a set of weights makes.

Derived data carries the digest of whatever made it, and a library rebuilds what has another.
Nothing here needs torch, so a library can be checked without waiting for it.
"""

import hashlib
import os
from functools import cache
from pathlib import Path

from treadbase.errors import ModelError

RESEARCH = Path(__file__).parent / "weights"
SETS = {"research": RESEARCH, "free": RESEARCH / "free"}
TERMS = {"research": "for non-commercial research only", "free": "under the MIT licence"}


def set_or_path(name: str | Path) -> Path:
    """The folder of the shipped set with this name, or else the name as a path."""
    return SETS.get(str(name), Path(name))


# The set for a new library, and for whatever works without one.
FOLDER = set_or_path(os.environ.get("TREADBASE_WEIGHTS") or "research")
DECOMPOSER = FOLDER / "decomposer.safetensors"
RENDERER = FOLDER / "renderer.safetensors"
OUTLINER = FOLDER / "outliner.safetensors"
PROJECTIONS = FOLDER / "projections.safetensors"
STEERING = FOLDER / "steering.safetensors"
TEXTURE = FOLDER / "texture.safetensors"
FINDER = FOLDER / "finder.safetensors"
RULER = FOLDER / "ruler.safetensors"
VERDICT = FOLDER / "verdict.safetensors"
TAGGER = FOLDER / "tagger.safetensors"
LINKS = FOLDER / "links.json"
IID_LI = RESEARCH / "iid-li.safetensors"
SAMPLES = Path(__file__).parent / "samples"  # the demo's, which are all generated

# Raise one when a change to the code, or to the backbone, changes what that part stores.
PREDICTOR_REVISION = 4
MATCHER_REVISION = 4
TAGGER_REVISION = 1


def predictor_digest(decomposer: Path, outliner: Path) -> str:
    """Changes whenever a photo's depth and print would."""
    return _digest(PREDICTOR_REVISION, decomposer, outliner)


def matcher_digest(projections: Path, texture: Path, finder: Path, ruler: Path) -> str:
    """Changes whenever the features of a print would. The finder and the ruler cut it out."""
    return _digest(MATCHER_REVISION, projections, texture, finder, ruler)


def tagger_digest(tagger: Path) -> str:
    """Changes whenever a tread's tags would."""
    return _digest(TAGGER_REVISION, tagger)


@cache
def demo_soles() -> list[str]:
    """Their SHA-256s."""
    return [_hash_of(path) for path in sorted(SAMPLES.glob("soles/*.jpg"))]


def _digest(revision: int, *weights: Path) -> str:
    for path in weights:
        if not path.is_file():
            raise ModelError(f"{path}: no such weights file")
    hashes = [_hash_of(path) for path in weights]
    return hashlib.sha256(f"{hashes} {revision}".encode()).hexdigest()[:16]


def _hash_of(path: Path) -> str:
    return _hash_at(path, path.stat().st_mtime_ns)


@cache
def _hash_at(path: Path, modified_ns: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
