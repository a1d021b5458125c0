"""Links between cases, and the inbox where they wait."""

import secrets
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Literal

from treadbase.cases import events, names, signed
from treadbase.cases.book.ledger import Ledger, is_news, next_id, require_in_use, require_latest
from treadbase.cases.events import SOFTWARE, LinkDecision
from treadbase.cases.link_records import (
    Alert,
    End,
    Inbox,
    LeftOut,
    Link,
    Proposal,
    Ruling,
    SharedLink,
)
from treadbase.cases.store import (
    alerts,
    arrivals,
    contents,
    effects,
    links,
    profiles,
    queries,
    series,
)
from treadbase.errors import UsageError
from treadbase.system.database import now

LINKS_A_PAGE = 100


class Links(Ledger):
    """Whatever happens to a link is logged at both of its ends, in one transaction."""

    def link(self, id: int) -> Link:
        with self.db.reading() as db:
            return self._named([links.link(db, id)])[0]

    def proposal(self, link: int) -> Proposal:
        """How a link was found, and how its two ends lie on each other."""
        with self.db.reading() as db:
            return links.shared_record(db, link)

    def links(
        self,
        case: int | None = None,
        decision: LinkDecision | None = None,
        offset: int = 0,
        limit: int = LINKS_A_PAGE,
    ) -> list[Link]:
        """Newest first, those of one case or known shoe, or of all."""
        with self.db.reading() as db:
            ids = links.ids(db, case, decision)[offset : offset + limit]
            return self._named(links.readable(db, ids))

    def linkable(self, marks: tuple[int, int]) -> tuple[int, int]:
        """The two in a link's order. Refuses early, before they are compared."""
        with self.db.reading() as db:
            first, second = _ends(db, marks)
        return first.mark, second.mark

    def propose_link(self, proposal: Proposal, examiner: str) -> Link:
        """If the two are linked already, that link is returned as it stands."""
        with self.writing() as db:
            id = propose(db, proposal, examiner)
        return self.link(id)

    def judge_link(
        self,
        id: int,
        examiner: str,
        *,
        decision: LinkDecision | None = None,
        note: str | None = None,
        revision: int | None = None,
        anew: bool = False,
    ) -> Link:
        """Confirm or reject a link, or write the examiner's own note. What is left out stays.

        `anew` takes a decision that needs another look again, on the marks as they now are.
        """
        with self.writing() as db:
            current = links.link(db, id)
            decision, anew = decision or current.decision, anew and current.needs_look
            decides, writes = decision != current.decision, is_news(current.entries, examiner, note)
            if decides or anew or writes:
                if current.withdrawn:
                    raise UsageError("one of this link's marks was withdrawn; restore it first")
                if current.outdated and (decides or anew) and id in links.outdated(db):
                    raise UsageError("a mark was corrected; wait until the link is aligned again")
                require_latest(db, current.ends[0].case, f"link {id}", current, examiner, revision)
                author = names.required(examiner)
                own = (
                    note if note is not None and writes else signed.text_by(current.entries, author)
                )
                ruling = Ruling(decision=decision, note=own, examiner=author, at=now(), signed=True)
                _rule(db, id, ruling, anew)
        return self.link(id)

    def inbox(self, offset: int = 0, limit: int = LINKS_A_PAGE) -> Inbox:
        """Its `pending` counts marks, known shoes and links, but no references."""
        page = slice(offset, offset + limit)
        with self.db.reading() as db:
            proposed, left_out = links.awaiting_a_decision(db), profiles.left_out(db)
            raised = alerts.waiting(db)
            if (named := self._design_names(raised.values())) is not None:
                raised = {id: reference for id, reference in raised.items() if reference in named}
            shown = [alerts.alert(db, id) for id in [*raised][page]]
            return Inbox(
                links=self._named(links.readable(db, proposed[page])),
                alerts=[
                    alert.model_copy(update={"design": named[alert.reference]} if named else {})
                    for alert in shown
                ],
                left_out=[_left_out(db, one) for one in left_out[page]],
                folders=arrivals.waiting_folders(db),
                total_links=len(proposed),
                total_alerts=len(raised),
                total_left_out=len(left_out),
                pending=len(profiles.pending(db)) or len(links.outdated(db)),
            )

    def alert(self, id: int) -> Alert:
        with self.db.reading() as db:
            return alerts.alert(db, id)

    def close_alert(
        self, id: int, outcome: Literal["searched", "dismissed"], examiner: str
    ) -> None:
        case = self._case_of("alerts", id)
        with self.changing(case) as db:
            if contents.row(db, "alerts", id, "outcome")[0] is None:
                effects.record(db, case, examiner, events.AlertClosed(alert=id, outcome=outcome))

    def _news(self, db: sqlite3.Connection, case: int) -> list[tuple[int, str]]:
        """The mark and the design of each of a case's alerts that the inbox shows."""
        if not (raised := alerts.waiting(db, case)):
            return []
        named = self._design_names(raised.values())
        rows = (contents.row(db, "alerts", id, "mark_id, reference, design") for id in raised)
        return [
            (mark, named[reference] if named else design)
            for mark, reference, design in rows
            if named is None or reference in named
        ]

    def _named(self, found: Sequence[Link]) -> list[Link]:
        named = self._design_names(link.reference for link in found if link.reference)
        return [
            link.model_copy(update={"design": named.get(link.reference or 0, "")})
            if link.design and named is not None
            else link
            for link in found
        ]

    def _design_names(self, references: Iterable[int]) -> dict[int, str] | None:
        """Of those references that are still in the library. None if that is not at hand."""
        if self.references is None:
            return None
        named = {}
        for reference in self.references.with_ids(set(references)):
            names_first = self.references.names(reference.design, [reference.id])
            named[reference.id] = next((n.label for n in names_first if n.label), reference.file)
        return named


def propose(db: sqlite3.Connection, proposal: Proposal, examiner: str) -> int:
    """Within the caller's transaction. Returns the link's id, which may be an earlier one's."""
    first, second = _ends(db, proposal.marks)
    if earlier := links.between(db, first, second):
        return earlier
    links.add(db, id := next_id(db, "links"))
    shared = SharedLink(**dict(proposal), salt=secrets.token_hex(16))
    sha256 = links.keep_shared_record(db, id, shared)
    for own, other in (first, second), (second, first):
        proposed = events.LinkProposed(
            link=id,
            mark=own.mark,
            other=other.kind,
            score=proposal.score,
            commonness=proposal.commonness,
            sha256=sha256,
        )
        effects.record(db, own.case, examiner, proposed)
    return id


def realign(db: sqlite3.Connection, id: int, proposal: Proposal) -> None:
    """Give a link a newer proposal's score and alignment, if it is out of date. Rulings stay."""
    shared = links.shared_record(db, id)
    is_outdated = links.link(db, id).outdated or shared.design != proposal.design
    if is_outdated and set(shared.marks) == set(proposal.marks):
        newer = {name: value for name, value in proposal if name != "commonness"}
        sha256 = links.keep_shared_record(db, id, shared.model_copy(update=newer))
        aligned = events.LinkAligned(link=id, score=proposal.score, sha256=sha256)
        links.log_at_both_ends(db, id, SOFTWARE, aligned)


def _rule(db: sqlite3.Connection, id: int, ruling: Ruling, anew: bool) -> None:
    numbers, shared = links.series_of_links(db), links.shared_record(db, id)
    shared = shared.model_copy(update={"rulings": (*shared.rulings, ruling)})
    sha256 = links.keep_shared_record(db, id, shared)
    judged = events.LinkJudged(link=id, decision=ruling.decision, sha256=sha256, anew=anew)
    links.log_at_both_ends(db, id, ruling.examiner, judged)
    series.number(db, numbers)


def _left_out(db: sqlite3.Connection, item: profiles.Watched) -> LeftOut:
    end, file = links.end(db, item.mark), queries.mark(db, item.mark).label
    return LeftOut(mark=end, problem=str(item.problem).replace(file, end.label))


def _ends(db: sqlite3.Connection, marks: tuple[int, int]) -> tuple[End, End]:
    """With any known shoe second."""
    first, second = sorted((links.end(db, mark) for mark in marks), key=lambda e: e.kind != "mark")
    for end in first, second:
        record = queries.mark(db, end.mark)
        require_in_use(record.withdrawn, "mark")
        if end.kind == "mark" and record.role != "mark":
            raise UsageError("a case's own test impression cannot be linked; record a known shoe")
    if first.kind != "mark" or first.case == second.case:
        raise UsageError("a link joins a mark to a known shoe, or to a mark of another case")
    return first, second
