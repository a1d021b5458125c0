"""Standing searches: whatever is new is compared with every open mark and known shoe.

A mark or a known shoe is profiled, compared with the index and then put in it, so each pair meets
once. A new reference only picks out the marks that may show it. Those are searched again in the
whole library, and so an alert rests on the same ranking as any search.
"""

import logging
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from treadbase.cases.book.index import StandingOut
from treadbase.cases.casebook import Casebook
from treadbase.cases.events import SOFTWARE
from treadbase.cases.link_records import Link, Proposal
from treadbase.cases.store.profiles import Watched
from treadbase.errors import InputError, NotFoundError, UsageError
from treadbase.intelligence.indexes import Indexes
from treadbase.intelligence.linking import linker, unscaled
from treadbase.intelligence.linking.profile import Profile
from treadbase.intelligence.new_references import NewReferences
from treadbase.intelligence.profiler import Profiler
from treadbase.library.library import Library
from treadbase.library.text import label_of
from treadbase.system.jobs import holding_at
from treadbase.system.progress import Progress, silent

# With no more open marks than this for each new design, all are searched again, which misses none.
FEW_MARKS_A_DESIGN = 3
_log = logging.getLogger(__name__)


class StandingSearch:
    """Comparisons must take turns, or two new items could miss each other. Jobs see to that."""

    def __init__(self, library: Library, book: Casebook) -> None:
        self.library, self.book = library, book
        self.linker = linker.Linker(library)
        self.profiler, self.indexes = Profiler(library, book), Indexes(book)

    def catch_up(
        self, progress: Progress = silent, give_way: Callable[[], None] = lambda: None
    ) -> None:
        """Compare all that is new, once. Known shoes go first, even those that come meanwhile.

        `give_way` is called before each mark, when no lock is held.
        """
        self.compare_shoes()
        self.compare_references(progress)
        done: set[int] = set()

        def still_waiting() -> list[Watched]:
            give_way()
            return [item for item in self.book.pending() if item.mark not in done]

        while waiting := still_waiting():
            count, total = len(done), len(done) + len(waiting)
            self.compare(waiting[0], holding_at(progress, count, total))
            done.add(waiting[0].mark)
        for link in self.book.outdated_links():
            progress(len(done), len(done))
            with suppress(InputError, UsageError):  # The inbox says why a mark cannot be compared.
                self.book.keep_alignment(link, self._between(self.book.proposal(link).marks))

    def compare_shoes(self) -> None:
        """The known shoes' pictures that are waiting. Long work calls this between its steps."""
        for item in self.book.pending():
            if item.kind == "known shoe":
                self.compare(item)

    def compare_references(self, progress: Progress = silent) -> None:
        """Have every mark compared again that a new reference may explain."""
        self._get_ready()
        marks, digest = self.indexes.marks, self.linker.digest
        new = NewReferences.since(self.library.store, self.book.index_state()[1])
        if new.designs and len(marks) <= FEW_MARKS_A_DESIGN * len(new.designs):
            self.book.advance_index(digest, new.slots, marks.keys())
            return
        for done, (slot, id) in enumerate(new.designs):
            progress(done, len(new.designs))
            self.compare_shoes()
            with suppress(NotFoundError):  # It has just been removed.
                suspects = self.linker.suspects(self.linker.profile_reference(id), marks)
                self.book.advance_index(digest, slot + 1, suspects)
        self.book.advance_index(digest, new.slots)

    def compare(self, item: Watched, progress: Progress = silent, searcher: str = "") -> str | None:
        """Returns the problem, if it could not be compared. One item never holds up the rest.

        Its search of the library is kept if that is its first as it stands, and it has a
        `searcher`, waits in the queue or is a known shoe's.
        """
        if not searcher and (item.is_queued or item.kind == "known shoe"):
            searcher = SOFTWARE
        try:
            self._compare(item, progress, searcher)
        except (InputError, UsageError) as error:
            problem = str(error)
        except (ValueError, ArithmeticError, RuntimeError) as error:
            _log.exception("A mark could not be compared")
            problem = f"an unexpected {type(error).__name__}"
        else:
            return None
        self.book.keep_problem(item.mark, item.basis, problem)
        return problem

    def propose(self, marks: tuple[int, int], examiner: str) -> Link:
        """A link that an examiner has noticed, whatever its score."""
        return self.book.propose_link(self._between(marks), examiner)

    def _between(self, marks: tuple[int, int]) -> Proposal:
        first, second = map(self.book.mark, self.book.linkable(marks))
        self._get_ready()
        profile = self.profiler.current(first)
        link = self.linker.link(profile, self.profiler.current(second), second.id)
        _, commonness = self._among_marks(profile, first.case_id)
        return self._proposal(first.id, link, commonness)

    def _compare(self, item: Watched, progress: Progress, searcher: str) -> None:
        progress(0, 0)
        self._get_ready()
        own = [one.mark for one in self.book.watched(item.case_id)]
        among = [self.indexes.marks.held(own)]
        among += [self.indexes.shoes.held()] * (item.kind == "case")
        profiled = self.profiler.make(item.mark, progress, searcher, among)
        profile, result = profiled.profile, profiled.result
        self._get_ready()
        found, commonness = self._among_marks(profile, item.case_id)
        if item.kind == "known shoe":
            proposals = [self._proposal(item.mark, link, commonness, shoe=True) for link in found]
        else:
            found += self.linker.links(profile, self.indexes.shoes, most=None)
            proposals = [self._proposal(item.mark, link, commonness) for link in found]
        designs = [
            StandingOut(_label(c.brand, c.model, c.files[0]), c.score, c.references, c.stands_out)
            for c in (result.candidates if result else ())
            if c.stands_out or (c.rank == 1 and c.lead == "family")
        ]
        self.book.keep_comparison(item, profiled.parts, proposals, designs)
        if not profile.scale_is_assumed:
            suspects = (unscaled.suspects(self.library.matcher, profile, held) for held in among)
            linked = {link.key for link in found}
            self.book.expire_profiles({key for keys in suspects for key in keys} - linked)

    def _among_marks(self, profile: Profile, case: int) -> tuple[list[linker.FoundLink], str]:
        """Its links to other cases' open marks, and how common that makes its design."""
        marks, own = self.indexes.marks, [item.mark for item in self.book.watched(case)]
        # A mark's best links will do, since the rest of its series is reached through them.
        most = None if profile.kind == "print" else linker.MOST_LINKS
        found = self.linker.links(profile, marks, own, most)
        among = len(set(marks.keys()) - set(own))
        commonness = found[0].commonness if found else linker.Commonness(0, among)
        return found, commonness.describe()

    def _proposal(
        self, mark: int, link: linker.FoundLink, commonness: str, *, shoe: bool = False
    ) -> Proposal:
        """`link` is from `mark`, which comes second if it is a known `shoe`'s picture."""
        design = ""
        for reference in self.library.store.with_ids(
            [link.reference] if link.stands_out and link.reference else []
        ):
            design = _label(reference.brand, reference.model, reference.file)
        return Proposal(
            marks=(link.key, mark) if shoe else (mark, link.key),
            matrix=(link.matrix if shoe else np.linalg.inv(link.matrix)).tolist(),
            score=round(link.score, 2),
            route=link.route,
            reference=link.reference,
            design=design,
            commonness=commonness,
        )

    def _get_ready(self) -> None:
        """With other models every mark is compared afresh, and so meets the whole library."""
        if self.book.index_state()[0] != self.linker.digest:
            slots = NewReferences.since(self.library.store, 0).slots
            self.book.advance_index(self.linker.digest, slots)
        self.indexes.refresh()


def _label(brand: str, model: str, file: str) -> str:
    return label_of(brand, model) or file
