"""Everything that a model makes from one original. This is the part that runs on workers."""

import json
import sqlite3
import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from treadbase.errors import InputError
from treadbase.files import write_atomically
from treadbase.images import encode_image, read_image
from treadbase.library.store import Kind, Store, count_up
from treadbase.matching.features import Description, describe_reference, matcher_digest
from treadbase.matching.likeness import signature
from treadbase.soles.lab_print import apparent_foot, stand_print
from treadbase.soles.outline import given_outline
from treadbase.soles.predictor import Predictor


@dataclass(frozen=True)
class Original:
    content: bytes
    kind: Kind
    predictor: Predictor
    outline: str | None = None  # JSON: the `points` of a polygon, and whether to `turn` it round


@dataclass(frozen=True)
class Derived:
    made_by: str
    feet: tuple[Description, Description]
    foot: int
    to_standard: np.ndarray
    pictures: dict[str, bytes]

    def record(self, store: Store, db: sqlite3.Connection, id: int) -> int:
        """Write it to a new slot. Nothing refers to the files until `db` commits."""
        slot = count_up(db, f"slots {matcher_digest()}") - 1
        store.index.write(slot, self.feet[0])
        for name, content in self.pictures.items():
            write_atomically(store.picture_path(slot, name), content)
        crc = checksum(self.feet[0], [self.pictures[name] for name in sorted(self.pictures)])
        row = id, self.made_by, slot, crc, self.foot, json.dumps(self.to_standard.tolist())
        db.execute("REPLACE INTO derived VALUES (?, ?, ?, ?, ?, ?)", row)
        vector = signature(self.feet).astype("<f2").tobytes()
        db.execute("REPLACE INTO signatures VALUES (?, ?)", (id, vector))
        count_up(db, "revision")
        return slot


def derive(original: Original) -> Derived | InputError:
    """A refusal is returned, not raised, so that it does not end a batch."""
    try:
        return _from_print(original) if original.kind == "print" else _from_photo(original)
    except InputError as error:
        return error


def checksum(description: Description, pictures: list[bytes]) -> int:
    return zlib.crc32(
        b"".join([description.fine.tobytes(), description.coarse.tobytes(), *pictures])
    )


def _from_print(original: Original) -> Derived:
    standing, matrix = stand_print(read_image(original.content, grey=True))
    # Ink alone does not show the arch reliably, so a print's foot is left open.
    return Derived(
        matcher_digest(), describe_reference(standing), 0, matrix, {"print": encode_image(standing)}
    )


def _from_photo(original: Original) -> Derived:
    photo, predictor = read_image(original.content), original.predictor
    if original.outline:
        drawn = json.loads(original.outline)
        corners = np.round(drawn["points"]).astype(np.int32)
        mask = cv2.fillPoly(np.zeros(photo.shape[:2], np.uint8), [corners], 1) > 0
        outline = given_outline(mask, turn=drawn["turn"])
    else:
        outline = predictor.outline(photo)
    sole = predictor.decompose(photo, outline)
    pictures = {
        "photo": encode_image(sole.photo, ".jpg"),
        "print": encode_image(sole.print),
        "depth": encode_image(sole.depth, bits=16),
    }
    made_by = f"{matcher_digest()} {predictor.digest}"
    feet = describe_reference(sole.depth)
    return Derived(made_by, feet, apparent_foot(sole.mask), sole.from_photo, pictures)
