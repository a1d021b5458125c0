"""Known shoes, the inbox and series: the work that spans cases, and the job that keeps it current.

Whatever runs a model is imported when it is first needed, so that the server starts without torch.
"""

import datetime
import threading
import time
from typing import TYPE_CHECKING

import numpy as np

from treadbase.cases import names
from treadbase.cases.casebook import Casebook
from treadbase.cases.events import SOFTWARE, PhotoRole
from treadbase.cases.link_records import Inbox, Link
from treadbase.cases.marks import large_picture
from treadbase.cases.records import Photo
from treadbase.cases.store.profiles import Watched
from treadbase.errors import NotASoleError, NotFoundError
from treadbase.formats.images import read_image, shrink_to
from treadbase.intelligence.arriving import doubt_on_arrival
from treadbase.intelligence.new_references import NewReferences
from treadbase.intelligence.portraits import Mosaic, Portrait
from treadbase.library.adding.kinds import GREY, LOOKED_AT_PX, apparent_kind
from treadbase.library.library import Library
from treadbase.system.jobs import Job, Jobs, Running
from treadbase.system.records import Record

if TYPE_CHECKING:
    from treadbase.intelligence.standing import StandingSearch

# Filing a folder compares marks too, and comparisons must take turns.
LANE = "standing"
# After a job has failed or been cancelled, the server does not start another by itself for so long.
PAUSE = datetime.timedelta(minutes=10)
GIVING_WAY_SECONDS = 0.5


class CatchUp(Record):
    """The job's request. What there is to do is found when it runs."""


class Intelligence:
    """Comparisons run while `jobs.working()` does."""

    def __init__(self, library: Library, book: Casebook, jobs: Jobs) -> None:
        self.library, self.book, self.jobs = library, book, jobs
        self._standing: StandingSearch | None = None
        self._lock = threading.Lock()
        self._last_round: tuple[str, set[Watched]] = library.store.version, set()
        self._counted: tuple[tuple[str, int], NewReferences] | None = None
        jobs.register("standing", CatchUp, self._catch_up, lane=LANE)

    @property
    def standing(self) -> "StandingSearch":
        """There is one, since it holds the indexes."""
        from treadbase.intelligence.standing import StandingSearch

        with self._lock:
            self._standing = self._standing or StandingSearch(self.library, self.book)
        return self._standing

    def add_shoe_picture(
        self, shoe: int, name: str, content: bytes, role: PhotoRole | None, examiner: str
    ) -> Photo:
        """Store it, and have it searched. With no `role`, the picture itself tells which it is."""
        names.required(examiner)
        self.book.shoe(shoe)
        self.book.require_unpurged(shoe)
        with large_picture():
            picture = read_image(content)
            role = role or _apparent_role(picture)
            doubt = self._doubt_about(content, picture, role)
        photo = self.book.add_photo(shoe, name, content, role, examiner, doubt=doubt)
        self.refresh()
        return photo

    def change_kind(self, photo: int, role: PhotoRole, examiner: str) -> Photo:
        """Put right what a picture was taken for. Returns the photo that takes its place."""
        content = self.book.original(photo)
        with large_picture():
            doubt = self._doubt_about(content, read_image(content), role)
        changed = self.book.change_kind(photo, role, examiner, doubt)
        self.refresh()
        return changed

    def inbox(self, offset: int, limit: int) -> Inbox:
        """With the job that is filling it, or the last one if that did not finish."""
        inbox = self.book.inbox(offset, limit)
        references = len(self._new_references().designs) if self.book.has_profiles() else 0
        job = next(iter(self.jobs.recent("standing", most_ended=1)), None)
        shown = job if job and job.state != "finished" else None
        return inbox.model_copy(update={"pending": inbox.pending + references, "job": shown})

    def refresh(self, *, retry: bool = False) -> Job | None:
        """The job that will compare whatever is new, or None if nothing is.

        With `retry`, it also tries again those that could not be compared.
        """
        if retry:
            self.book.expire_profiles([item.mark for item in self.book.watched() if item.problem])
        if not self._has_work():
            return None
        # One that is running may already have passed what is new.
        queued = (job for job in self.jobs.recent("standing") if job.state == "queued")
        return next(queued, None) or self.jobs.submit(
            "standing", CatchUp(), examiner=SOFTWARE, title="Standing searches"
        )

    def refresh_when_quiet(self) -> None:
        """For the server's rounds. It waits for a mark or the library to hold still for a round."""
        version_before, pending_before = self._last_round
        version, pending = self._last_round = self.library.store.version, set(self.book.pending())
        settled = bool(pending & pending_before) if pending else version == version_before
        busy = any(self.jobs.recent(kind, most_ended=0) for kind in ("standing", "intake"))
        if settled and not busy and not self._is_pausing():
            self.refresh()

    def frame(self, links: list[Link], *, turned: bool = False) -> Mosaic:
        """The marks that these links join, toe up as far as that is known, or else `turned`."""
        ends = sorted((end for link in links for end in link.ends), key=lambda e: e.kind == "mark")
        portraits = {mark: self.portrait(mark) for mark in dict.fromkeys(end.mark for end in ends)}
        return Mosaic(portraits, [self.book.proposal(link.id) for link in links], turned=turned)

    def aligned_picture(self, links: list[Link], mark: int, *, turned: bool = False) -> bytes:
        """One of the marks that these links join, as a JPEG in the frame of them all."""
        if not any(end.mark == mark for link in links for end in link.ends):
            raise NotFoundError("there is no such picture")
        return self.frame(links, turned=turned).picture(mark)

    def portrait(self, mark: int) -> Portrait:
        """Made now, if the stored one is missing or damaged."""
        if stored := self.book.profile_part(mark, "portrait"):
            return Portrait.from_bytes(stored)
        return self.standing.profiler.make_and_keep(mark).portrait

    def forget_purged(self) -> None:
        """Drop from memory whatever is no longer stored."""
        if self._standing:
            self._standing.indexes.refresh()

    def _catch_up(self, request: CatchUp, job: Running) -> None:
        def give_way() -> None:
            """Someone is waiting for a search, and nobody for this."""
            while self.jobs.recent("search", most_ended=0):
                time.sleep(GIVING_WAY_SECONDS)
                told = self.jobs.get(job.id)
                job.progress(told.done, told.total)  # It can still be stopped.

        self.standing.catch_up(job.progress, give_way)
        self.book.sweep()  # The profiles that have been replaced.

    def _doubt_about(self, content: bytes, picture: np.ndarray, role: PhotoRole) -> str:
        """A photo that shows no sole is refused."""
        doubts = [doubt_on_arrival(content)]
        try:
            if role == "sole photo":
                doubts += self.library.store.predictor().outline(picture).doubts
            return "; ".join(filter(None, doubts))
        except NotASoleError as error:
            raise NotASoleError(f"{error}; if it is a test impression, say so") from None

    def _has_work(self) -> bool:
        if self.book.pending() or self.book.outdated_links():
            return True
        if not self.book.has_profiles():
            return False
        digest, slots = self.book.index_state()
        return self._new_references().slots != slots or digest != self.standing.linker.digest

    def _new_references(self) -> NewReferences:
        """Counted again only when something has changed, since the inbox is asked for often."""
        store, slots = self.library.store, self.book.index_state()[1]
        counted, key = self._counted, (store.version, slots)
        if not counted or counted[0] != key:
            counted = self._counted = key, NewReferences.since(store, slots)
        return counted[1]

    def _is_pausing(self) -> bool:
        return any(
            job.state in ("failed", "cancelled")
            and datetime.datetime.now(datetime.UTC)
            - datetime.datetime.fromisoformat(job.ended or job.created)
            < PAUSE
            for job in self.jobs.recent("standing", most_ended=1)
        )


def _apparent_role(picture: np.ndarray) -> PhotoRole:
    """Where tone alone does not tell, cameras give colour and scanners grey."""
    colourfulness = np.percentile(np.ptp(shrink_to(picture, LOOKED_AT_PX), axis=2), 95)
    kind = apparent_kind(picture) or ("print" if colourfulness < GREY else "photo")
    return "test impression" if kind == "print" else "sole photo"
