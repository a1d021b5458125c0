"""A file of equal records, each at a numbered slot. Slots only ever rise, and none is used twice.

The file opens with a table: the slots that survived its last compaction, whose records come
first, and then the slot from which records simply follow one another. So a compacted file can
replace the old one in one step, and a program that is reading meanwhile never takes one
reference's record for another's.
"""

import math
import os
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from treadbase.system import files

HEAD = struct.Struct("<II")  # how many slots the table has, and their checksum
SLOT = np.dtype("<i8")
COPIED_AT_ONCE = 256


@dataclass(frozen=True)
class _Table:
    kept: np.ndarray  # rising
    first_appended: int

    @classmethod
    def read(cls, file: BinaryIO) -> "_Table | None":
        """None if it is damaged, which makes the file as good as empty."""
        count, checksum = HEAD.unpack(file.read(HEAD.size).ljust(HEAD.size, b"\0"))
        content = file.read(min(count * SLOT.itemsize, os.fstat(file.fileno()).st_size))
        if not content or zlib.crc32(content) != checksum:
            return None
        slots = np.frombuffer(content, SLOT)
        return cls(slots[:-1], int(slots[-1]))

    def to_bytes(self) -> bytes:
        content = np.append(self.kept, self.first_appended).astype(SLOT).tobytes()
        return HEAD.pack(len(self.kept) + 1, zlib.crc32(content)) + content

    @property
    def size_bytes(self) -> int:
        return HEAD.size + (len(self.kept) + 1) * SLOT.itemsize

    def places(self, slots: np.ndarray) -> np.ndarray:
        """Each slot's position among the records, or -1 if it was compacted away."""
        among_kept = np.where(np.isin(slots, self.kept), np.searchsorted(self.kept, slots), -1)
        appended = slots - self.first_appended
        return np.where(appended >= 0, len(self.kept) + appended, among_kept)


@dataclass(frozen=True)
class Records:
    """Each is an array of 8-bit integers. One program may write while any number read."""

    path: Path
    shape: tuple[int, ...]

    @property
    def record_bytes(self) -> int:
        return math.prod(self.shape)

    def extent(self) -> tuple[int, int]:
        """How many records there are, and the slot after the last of them."""
        if not self.path.exists():
            return 0, 0
        with self.path.open("rb") as file:
            if not (table := _Table.read(file)):
                return 0, 0
            count = (file.seek(0, os.SEEK_END) - table.size_bytes) // self.record_bytes
        appended = count - len(table.kept)
        return count, table.first_appended + appended if appended >= 0 else int(table.kept[count])

    def read(self, slots: np.ndarray) -> np.ndarray:
        """A record that is not in the file is blank, and so agrees with nothing.

        They are read rather than mapped, so that memory does not grow with the library.
        """
        records = np.zeros((len(slots), *self.shape), np.int8)
        with self.path.open("rb", buffering=0) as file:
            if not (table := _Table.read(file)):
                return records
            places = table.places(slots)
            if not (there := np.flatnonzero(places >= 0)).size:
                return records
            # Neighbours in the file are read in one call.
            follows = (np.diff(there) == 1) & (np.diff(places[there]) == 1)
            firsts, lasts = there[np.r_[True, ~follows]], there[np.r_[~follows, True]]
            offsets = table.size_bytes + places[firsts] * self.record_bytes
            for first, last, offset in np.column_stack([firsts, lasts, offsets]).tolist():
                file.seek(offset)
                file.readinto(records[first : last + 1].data)
        return records

    def write(self, slot: int, record: np.ndarray) -> None:
        """Store a record at a new slot. Until `sync`, a power cut may lose it.

        A file that is damaged, or is already past this slot by its table, is started afresh.
        """
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.touch()
        with self.path.open("r+b") as file:
            table = _Table.read(file)
            if not table or slot < table.first_appended:  # The file is not of this database.
                table = _Table(np.zeros(0, SLOT), slot)
                file.truncate(file.seek(0))
                file.write(table.to_bytes())
            file.seek(table.size_bytes + int(table.places(np.array(slot))) * self.record_bytes)
            file.write(record.tobytes())

    def sync(self) -> None:
        """Make what has been written survive a power cut."""
        with self.path.open("r+b") as file:
            os.fsync(file.fileno())

    def compact(self, slots: np.ndarray, next_slot: int) -> None:
        """Keep only these slots' records. `next_slot` is the first that has never been used."""
        table, partial = _Table(np.sort(slots), next_slot), self.path.with_suffix(".partial")
        try:
            with partial.open("wb") as file:
                file.write(table.to_bytes())
                for start in range(0, len(slots), COPIED_AT_ONCE):
                    file.write(self.read(table.kept[start : start + COPIED_AT_ONCE]).data)
            Records(partial, self.shape).sync()
            files.replace(partial, self.path)
        finally:
            files.delete(partial)
