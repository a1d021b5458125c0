"""What a case's log amounts to: who examined it, and whether a review holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.comparisons import ShoeComparison, added_up
from treadbase.cases.events import SOFTWARE, STILL
from treadbase.cases.names import same_person, tidy
from treadbase.cases.records import Review
from treadbase.cases.store.log import Line
from treadbase.marks.recipe import Levels


def state(log: Sequence[Line]) -> str:
    """Names the findings as they stand: the hash of the last entry that changed them."""
    return next((line.hash for line in reversed(_work(log))), "")


def examiners(log: Sequence[Line]) -> list[str]:
    """Those who worked on the case, in the order that they began."""
    found: list[str] = []
    for name in dict.fromkeys(line.examiner for line in _work(log) if line.action.is_examination):
        if name != SOFTWARE and not any(same_person(name, other) for other in found):
            found.append(tidy(name))
    return found


def last_to_change(log: Sequence[Line], subject: str) -> str | None:
    """Who last changed one of `events.subject`'s things. What was only proposed is nobody's."""
    changes = (line for line in reversed(log) if events.subject(line.event) == subject)
    return next((line.examiner for line in changes if line.action is not Action.PROPOSED), None)


def last_review(log: Sequence[Line]) -> Review | None:
    """It still holds if its state is the case's."""
    for number, line in reversed(list(enumerate(log))):
        if isinstance(line.event, events.Reviewed):
            note = line.event.note
            return Review(examiner=line.examiner, at=line.at, note=note, state=state(log[:number]))
    return None


def comparisons(log: Sequence[Line]) -> list[ShoeComparison]:
    """The case's comparisons with shoes, as they stand."""
    return added_up(
        (event.comparison, event.change, line.examiner, line.at)
        for line in log
        if isinstance(event := line.event, events.Compared)
    )


@dataclass(frozen=True)
class _Change:
    line: Line
    setting: object  # what it set, if that can be put back
    before: object


def _work(log: Sequence[Line]) -> list[Line]:
    """The entries that changed the findings.

    Setting a mark's tones for the eye is not one. Nor is whatever someone tries and then puts back.
    """
    changes: list[_Change] = []
    values: dict[object, object] = {}
    for line in (line for line in log if line.action.changes_findings):
        setting, value = _setting(line)
        before, values[setting] = values.get(setting), value
        if setting and value == before:
            continue
        changes.append(_Change(line, setting, before))
        for place in reversed(range(len(changes))):
            tried = changes[place]
            if not setting or (tried.setting, tried.line.examiner) != (setting, line.examiner):
                break
            if tried.before == value:
                del changes[place:]
                break
    return [change.line for change in changes]


def _setting(line: Line) -> tuple[object, object]:
    """What an entry set, and to what. A value that nobody has touched is None."""
    subject = events.subject(event := line.event)
    match event:
        case events.RecipeSet():
            return subject, [s for s in event.recipe.steps if not isinstance(s, Levels)] or None
        case events.Judged():
            moved = {
                n: by for n, by in enumerate([event.nudge, *event.other_nudges]) if by != STILL
            }
            judged = event.decision, moved, event.note or ""
            return subject, None if judged == ("open", {}, "") else judged
        case events.Noted():
            return (subject, line.examiner), event.text or None
    return None, None
