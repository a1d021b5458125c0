"""A case's log in words."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.details import CaseDetails
from treadbase.cases.records import LogEntry
from treadbase.cases.store.log import Line
from treadbase.marks.recipe import Recipe, Step


def entries(log: Sequence[Line], labels: Mapping[int, str]) -> list[LogEntry]:
    """`labels` names the case's marks by id."""
    narrator = _Narrator(labels)
    return [
        LogEntry(
            at=line.at,
            examiner=line.examiner,
            action=line.action,
            summary=narrator.summary(line.event),
            words=_words(line.event),
            details=line.details,
            digest=line.digest,
            hash=line.hash,
        )
        for line in log
    ]


@dataclass
class _Narrator:
    """Tells events in order, remembering enough to say what each one changed."""

    labels: Mapping[int, str]
    recipes: dict[int, Recipe] = field(default_factory=dict)
    photos: dict[int, str] = field(default_factory=dict)
    searches: dict[int, str] = field(default_factory=dict)
    alerts: dict[int, str] = field(default_factory=dict)
    links: dict[int, str] = field(default_factory=dict)
    decisions: dict[events.Ranked, str] = field(default_factory=dict)
    details: dict[str, object] = field(default_factory=lambda: dict(CaseDetails()))
    reports: int = 0

    def summary(self, event: events.Event | None) -> str:
        match event:
            case events.Named():
                return " · ".join(filter(None, (event.number, event.title.strip())))
            case events.CaseDescribed() | events.ShoeDescribed():
                change = _details_change(self.details, dict(event.details))
                self.details = dict(event.details)
                return change
            case events.Noted(candidate=(search, rank)):
                return f"on {self._search(search)}, candidate {rank}"
            case events.Noted():
                return f"reasons for {self._mark(event.mark)}" if event.mark else "on the case"
            case events.PhotoAdded():
                self.photos[event.photo_id] = event.name
                return event.name
            case events.MarkAdded():
                return self._mark(event.mark)
            case events.RecipeSet():
                change = _recipe_change(self.recipes.get(event.mark, Recipe()), event)
                self.recipes[event.mark] = event.recipe
                return f"{self._mark(event.mark)}: {change}"
            case events.Searched():
                self.searches[event.search] = f"search {len(self.searches) + 1}"
                marks = " + ".join(map(self._mark, event.marks))
                return f"{self._search(event.search)}, of {marks}"
            case events.Judged():
                candidate = f"{self._search(event.search)}, candidate {event.rank}"
                return f"{candidate}, {self._judged(event)}"
            case events.Concluded():
                return f"{self._mark(event.mark)}: {event.wording or 'no conclusion'}"
            case events.Compared():
                return f"comparison {event.comparison}: {event.change.told(self.labels)}"
            case events.LinkProposed():
                other = "a known shoe" if event.other == "known shoe" else "another case's mark"
                return f"link {event.link}, of {self._mark(event.mark)} with {other}"
            case events.LinkJudged():
                stands = self.links.get(event.link, "proposed") == event.decision
                self.links[event.link] = event.decision
                if stands and not event.anew:
                    return f"link {event.link}, only a note; it stays {event.decision}"
                return f"link {event.link}, {event.decision}{' again' * stands}"
            case events.LinkAligned():
                return f"link {event.link}, now scoring {event.score:.1f}"
            case events.LinkChanged():
                return f"link {event.link}, whose other end is now {event.other_end}"
            case events.SeriesNumbered():
                return f"link {event.link}, series {event.series}"
            case events.LinkRemoved():
                return f"link {event.link}: {event.reason}"
            case events.AlertRaised():
                self.alerts[event.alert] = f"{event.design}, for {self._mark(event.mark)}"
                return self.alerts[event.alert]
            case events.AlertClosed():
                return f"{self.alerts.get(event.alert, 'a missing alert')}: {event.outcome}"
            case events.BulletinMade():
                return f"series {event.series}"
            case events.Withdrawal():
                names = {"photo": self.photos, "mark": self.labels, "search": self.searches}
                name = names[event.what].get(event.id, f"a {event.what}")
                return f"{name}: {event.reason}" if event.reason else name
            case events.Reviewed():
                return event.note
            case events.Reported():
                self.reports += 1
                return f"report {self.reports}"
            case events.Redacted():
                return self._search(event.search)
            case events.Purged():
                return event.reason
        return ""

    def _judged(self, event: events.Judged) -> str:
        """A nudge repeats the decision that stands, which may be someone else's."""
        before = self.decisions.get(candidate := (event.search, event.rank), "open")
        self.decisions[candidate] = event.decision
        if before != event.decision:
            return event.decision
        return f"only {'a nudge' if event.note is None else 'a note or a nudge'}; it stays {before}"

    def _mark(self, id: int) -> str:
        return self.labels.get(id, "a missing mark")

    def _search(self, id: int) -> str:
        return self.searches.get(id, "a missing search")


def _words(event: events.Event | None) -> str | None:
    match event:
        case events.Noted():
            return event.text
        case events.NotesWritten():
            return event.notes
        case events.Judged() | events.Concluded():
            return event.note or None
    return None


def _details_change(before: Mapping[str, object], after: Mapping[str, object]) -> str:
    return "; ".join(
        f"{name.replace('_', ' ')}: {value or 'none'}"
        for name, value in after.items()
        if (value or None) != (before.get(name) or None)
    )


def _recipe_change(before: Recipe, event: events.RecipeSet) -> str:
    added = _told(_lacking(before.steps, event.recipe.steps))
    removed = _told(_lacking(event.recipe.steps, before.steps))
    if not added and not removed:
        return "no step added or removed"
    if event.action is Action.UNDID:
        return removed or f"put back “{added}”"
    if added and removed:
        return f"{added}, in place of “{removed}”"
    return added or f"removed “{removed}”"


def _lacking(steps: Sequence[Step], others: Sequence[Step]) -> list[Step]:
    """Those of `others` that `steps` does not have."""
    return list((Counter(others) - Counter(steps)).elements())


def _told(steps: Sequence[Step]) -> str:
    return "; ".join(map(str, steps))
