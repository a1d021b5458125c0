"""Room on the disk that is held back, since erasing must write before it can free anything."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from treadbase.system import files

# The journal takes a copy of each page that is erased, so it may need as much as the database.
# No one case or upload comes near the most.
LEAST_BYTES, MOST_BYTES = 2 << 20, 128 << 20
STEP_BYTES = 1 << 20


class Reserve:
    """A file beside a database, which grows with it."""

    def __init__(self, database: Path) -> None:
        self.database, self.path = database, database.with_suffix(".reserve")
        self._lock = threading.RLock()  # Nobody takes the room back while it is being used.

    def hold(self) -> None:
        """As much as there is room for. It is random, since a disk may compress anything else."""
        with self._lock, suppress(OSError):
            wanted = min(LEAST_BYTES + self.database.stat().st_size, MOST_BYTES)
            if not self.path.exists():
                files.create(self.path, private=True)
            with self.path.open("ab", buffering=0) as file:
                while (lacking := wanted - file.tell()) > 0:
                    file.write(os.urandom(min(lacking, STEP_BYTES)))

    @contextmanager
    def released(self) -> Iterator[None]:
        with self._lock:
            files.delete(self.path)
            try:
                yield
            finally:
                self.hold()
