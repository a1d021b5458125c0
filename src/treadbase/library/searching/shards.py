"""Scan a library's index on a Dask cluster, in shards that stay on the workers between searches.

A shard is the scanned parts of a run of slots, named by their checksums, so a worker never has a
stale one. A worker that lacks a shard says so and is sent it. That one rule covers the first
search, a library that has changed, and a worker that takes over from one that died.
"""

import hashlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from treadbase.library.derived_files import VerifiedIndex
from treadbase.library.store import Store
from treadbase.matching.gallery import Scan
from treadbase.matching.layout import SCANNED, SHAPES, Part
from treadbase.system.cluster import Cluster, this_worker
from treadbase.system.files import delete, write_atomically

SHARD_SLOTS = 512
SENT_AT_ONCE = 8  # shards, which pass through the scheduler's memory
RECORD = np.dtype([("slot", np.int64), *((part, np.int8, SHAPES[part]) for part in SCANNED)])


@dataclass(frozen=True)
class _Request:
    """The slots to scan in one shard."""

    shard: str  # which run of which library it is
    version: str
    slots: np.ndarray


@dataclass(frozen=True)
class _Lacking:
    """A worker's answer when it does not hold every shard."""

    worker: str
    requests: list[_Request]


@dataclass(frozen=True)
class _Shard:
    """A shard's records, as the features that a scan reads."""

    records: np.ndarray

    def read(self, part: Part, slots: np.ndarray) -> np.ndarray:
        return self.records[part][np.searchsorted(self.records["slot"], slots)]


class Shards:
    """These slots of a library's index, spread over a cluster's workers."""

    def __init__(self, cluster: Cluster, store: Store, slots: np.ndarray) -> None:
        self.cluster, self.index, self.library = cluster, VerifiedIndex(store), store.setting("id")
        known = {slot: checksum for _, slot, checksum in store.checksums(store.derived.name)}
        self.slots = np.sort(slots)
        self.checksums = np.array([known.get(slot, 0) for slot in self.slots.tolist()])

    def scan(self, scan: Scan, slots: np.ndarray) -> np.ndarray:
        """What `scan` gives for these slots, in their order."""
        places: dict[str, list[np.ndarray]] = {}
        workers, numbers = self.cluster.workers(), slots // SHARD_SLOTS
        for number in np.unique(numbers).tolist():
            home = workers[number % len(workers)]
            places.setdefault(home, []).append(np.flatnonzero(numbers == number))

        def ask(worker: str) -> np.ndarray:
            return self._ask(worker, scan, [self._request(slots[some]) for some in places[worker]])

        with ThreadPoolExecutor(len(places)) as pool:
            answers = np.concatenate([*pool.map(ask, places)])
        asked = np.concatenate([some for groups in places.values() for some in groups])
        return answers[np.argsort(asked)]

    def _request(self, slots: np.ndarray) -> _Request:
        members = self._members(slots)
        content = self.slots[members].tobytes() + self.checksums[members].tobytes()
        shard = f"{self.library}-{slots[0] // SHARD_SLOTS}".encode().hex()
        return _Request(shard, hashlib.sha256(content).hexdigest(), slots)

    def _members(self, slots: np.ndarray) -> np.ndarray:
        return self.slots // SHARD_SLOTS == slots[0] // SHARD_SLOTS

    def _ask(self, worker: str, scan: Scan, requests: list[_Request]) -> np.ndarray:
        sent: dict[tuple[str, str], bytes] = {}
        while True:
            answer = self.cluster.start(partial(_on_worker, scan, requests, sent), worker)()
            if not isinstance(answer, _Lacking):
                return answer
            worker, some = answer.worker, answer.requests[:SENT_AT_ONCE]
            sent = {(one.shard, one.version): self._packed(one) for one in some}

    def _packed(self, request: _Request) -> bytes:
        slots = self.slots[self._members(request.slots)]
        records = np.empty(len(slots), RECORD)
        records["slot"] = slots
        for part in SCANNED:
            records[part] = self.index.read(part, slots)
        return records.tobytes()


@torch.inference_mode()
def _on_worker(
    scan: Scan, requests: list[_Request], sent: Mapping[tuple[str, str], bytes]
) -> np.ndarray | _Lacking:
    address, scratch = this_worker()

    def file_of(shard: str, version: str) -> Path:
        return scratch / "treadbase-shards" / shard / version

    for (shard, version), content in sent.items():
        for outdated in file_of(shard, version).parent.glob("[!.]*"):
            delete(outdated)
        write_atomically(file_of(shard, version), content)
    files = [file_of(request.shard, request.version) for request in requests]
    if lacking := [r for r, file in zip(requests, files, strict=True) if not file.exists()]:
        return _Lacking(address, lacking)
    shards = (_Shard(np.memmap(file, RECORD, "r")) for file in files)
    return np.concatenate([scan(s, r.slots) for s, r in zip(shards, requests, strict=True)])
