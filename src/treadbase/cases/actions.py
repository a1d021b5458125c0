"""What a log entry can say was done. Entries are never rewritten, so these words are fixed."""

from enum import StrEnum


class Action(StrEnum):
    """What a log entry says was done."""

    OPENED = "opened the case"
    CORRECTED = "corrected the case"
    DESCRIBED = "described the case"
    ASSIGNED = "set the owner or status"
    RECORDED_SHOE = "recorded a known shoe"
    CORRECTED_SHOE = "corrected a known shoe"
    WROTE_NOTES = "wrote notes"
    NOTED = "wrote a note"
    ADDED_PHOTO = "added a mark"
    ADDED_IMPRESSION = "added a test impression"
    ADDED_SOLE = "added a photo of a sole"
    ADDED_MARK = "added a mark to a photo"
    PROPOSED = "had a mark prepared automatically"
    PREPARED = "prepared a mark"
    UNDID = "undid a step"
    REDID = "redid a step"
    SEARCHED = "searched"
    JUDGED = "judged a candidate"
    CONCLUDED = "concluded"
    COMPARED = "compared a mark with a shoe"
    CONCLUDED_ON_SHOE = "concluded about a shoe"
    PROPOSED_LINK = "proposed a link"
    JUDGED_LINK = "judged a link"
    ALIGNED_LINK = "aligned a link again"
    CHANGED_LINK = "changed a link's other end"
    NUMBERED_SERIES = "put a link in a series"
    REMOVED_LINK = "removed a link"
    RAISED_ALERT = "raised an alert"
    CLOSED_ALERT = "closed an alert"
    WITHDREW = "withdrew"
    RESTORED = "restored"
    REVIEWED = "reviewed the case"
    REPORTED = "issued a report"
    MADE_BULLETIN = "made a bulletin"
    EXPORTED = "exported the case"
    PURGED = "purged the case"
    REDACTED = "removed a purged case's marks"
    SEALED = "upgraded the records"
    UNREADABLE = "(an altered entry)"

    @classmethod
    def _missing_(cls, value: object) -> "Action":
        return cls.UNREADABLE

    @property
    def changes_findings(self) -> bool:
        """Whether it lapses a review."""
        return self not in _PASSIVE

    @property
    def is_examination(self) -> bool:
        """Whether doing it makes someone an examiner of the case, who cannot review it."""
        return self not in _PASSIVE | _CLERICAL


_PASSIVE = {
    *(Action.ASSIGNED, Action.REVIEWED, Action.REPORTED, Action.MADE_BULLETIN, Action.EXPORTED),
    *(Action.PROPOSED_LINK, Action.REMOVED_LINK, Action.RAISED_ALERT, Action.CLOSED_ALERT),
    *(Action.ALIGNED_LINK, Action.NUMBERED_SERIES, Action.REDACTED, Action.SEALED),
}
_CLERICAL = {
    *(Action.OPENED, Action.CORRECTED, Action.DESCRIBED, Action.PURGED),
    *(Action.RECORDED_SHOE, Action.CORRECTED_SHOE, Action.CHANGED_LINK),
}
