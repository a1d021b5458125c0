"""A picture on offer to a library, and its pages once it has been read."""

import hashlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from treadbase.errors import InputError
from treadbase.formats.decoding import check_whole
from treadbase.formats.pages import page_count, page_file
from treadbase.library.records import Details, Drawn, Kind, Offer, Outcome, Reference, Status


@dataclass(frozen=True)
class Foreign:
    """What another library holds about a picture."""

    reference: Reference
    kin: Collection[str]  # the hashes of its design there
    everything: Collection[str]  # the hashes of all references there


@dataclass(frozen=True)
class Incoming:
    """A picture on offer."""

    name: str  # the file name that it is added under
    where: str  # its path or URL, for messages
    read: Callable[[], bytes]  # not called for a `url` whose picture the library has
    kind: Kind = "photo"
    details: Details = field(default_factory=Details)
    outline: Drawn = field(default_factory=Drawn)
    url: str | None = None
    origin: str = ""  # its source, if the details name none; by default, its folder
    foreign: Foreign | None = None
    depth: Callable[[], bytes] | None = None  # reads a depth map that stands in for the model's
    remark: str = ""  # for its entry in the account, if there is nothing else to say
    is_stored: bool = False  # A library has it already, as one page.
    is_uploaded: bool = False  # It is erased when its run ends.

    def ends(self, status: Status, reason: str = "", sha256: str = "") -> Outcome:
        """Its outcome. What failed or was left out says how to take it after all."""
        offer = None
        if status in ("failed", "left out") and not (self.is_stored or self.is_uploaded):
            offer = Offer([self.url or str(Path(self.where).absolute())], self.details, self.kind)
        reason = reason or self.remark
        return Outcome(self.where, status, reason, self.details.product, sha256, offer)

    def unreadable(self, error: InputError) -> Outcome:
        """From an address, that may be an error page or a broken transfer, so it is tried again."""
        return self.ends("failed" if self.url else "refused", str(error))


@dataclass(frozen=True)
class Page:
    """One picture of a file that has been read. Most files have only one."""

    picture: Incoming
    content: bytes
    depth: bytes | None = None
    number: int = 1

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.content).hexdigest()

    @property
    def depth_sha256(self) -> str | None:
        return hashlib.sha256(self.depth).hexdigest() if self.depth else None

    def ends(self, status: Status, reason: str = "") -> Outcome:
        """Its outcome."""
        outcome = self.picture.ends(status, reason, self.sha256)
        return replace(outcome, where=paged(outcome.where, self.number))


def pages_of(picture: Incoming, content: bytes, depth: bytes | None) -> Iterator[Page | Outcome]:
    """Each page, or why it cannot be read. A depth map is of the first."""
    try:
        count = 1 if picture.is_stored else page_count(check_whole(content))
    except InputError as error:
        yield picture.unreadable(error)
        return
    yield Page(picture, content, depth)
    for number in range(2, count + 1):
        try:
            named = replace(picture, name=paged(picture.name, number))
            yield Page(named, page_file(content, number), number=number)
        except InputError as error:
            yield replace(picture.unreadable(error), where=paged(picture.where, number))


def paged(name: str, number: int) -> str:
    """The first page goes by the file's own name."""
    return f"{name}, page {number}" if number > 1 else name
