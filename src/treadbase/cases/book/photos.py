"""Photos, their marks and the marks' recipes, and withdrawing what should not have been there."""

import sqlite3
from collections.abc import Sequence

from treadbase.cases import events
from treadbase.cases.actions import Action
from treadbase.cases.book.ledger import Ledger, next_id, require_in_use, require_latest
from treadbase.cases.events import PHOTO_ACTIONS, PhotoRole, RecipeAction, Withdrawable
from treadbase.cases.kept_search import sha256
from treadbase.cases.records import MarkRecord, Photo
from treadbase.cases.store import contents, effects, profiles, queries, series
from treadbase.errors import InputError, UsageError
from treadbase.marks.recipe import Recipe, Reject, Shot


class Photos(Ledger):
    """A file is stored as it came. Each mark on it is a recipe."""

    def photo(self, id: int) -> Photo:
        with self.db.reading() as db:
            return queries.photo(db, id)

    def original(self, photo: int) -> bytes:
        """The file as it was received."""
        with self.db.reading() as db:
            return contents.original(db, photo)

    def other_shot(self, photo: int, shot: Shot) -> bytes:
        """The file of a lighting shot, which must be in the same case as the photo."""
        with self.db.reading() as db:
            for other in queries.photos(db, queries.photo(db, photo).case_id):
                if other.sha256 == shot.sha256:
                    return contents.original(db, other.id)
        raise InputError(f"{shot.name} is not in this case")

    def mark(self, id: int) -> MarkRecord:
        with self.db.reading() as db:
            return queries.mark(db, id)

    def marks_of_other_cases(self, case: int) -> list[tuple[str, MarkRecord]]:
        """Each with its case's number. Test impressions and withdrawn marks are left out."""
        with self.db.reading() as db:
            numbers, marks = queries.case_numbers(db), queries.marks_of_other_cases(db, case)
        return [(numbers[mark.case_id], mark) for mark in marks if not mark.withdrawn]

    def rendering(self, mark: int, key: str) -> bytes | None:
        """A picture made from a mark earlier, if `key` still describes how."""
        with self.db.reading() as db:
            return contents.rendering(db, mark, key)

    def keep_rendering(self, mark: int, key: str, content: bytes) -> None:
        with self.db.writing() as db:
            contents.keep_rendering(db, mark, key, content)

    def add_photo(
        self,
        case: int,
        name: str,
        content: bytes,
        role: PhotoRole,
        examiner: str,
        proposals: Sequence[Recipe] = (),
        doubt: str = "",
    ) -> Photo:
        """Store a file, with a mark for each proposed recipe, or else one unprepared mark."""
        with self.changing(case) as db:
            return add_photo(db, case, name, content, role, examiner, proposals, doubt)

    def add_mark(self, photo: int, recipe: Recipe, examiner: str) -> MarkRecord:
        """Another mark on a photo that is already stored."""
        case = self._case_of("photos", photo)
        with self.changing(case) as db:
            require_in_use(queries.photo(db, photo).withdrawn, "photo")
            mark = _add_mark(db, case, photo, examiner)
            return _set_recipe(db, mark, recipe, examiner, Action.PREPARED)

    def set_recipe(
        self,
        mark: int,
        recipe: Recipe,
        examiner: str,
        revision: int | None = None,
        action: RecipeAction | None = None,
    ) -> MarkRecord:
        """Unless `action` says otherwise, taking steps off the end is logged as an undo.

        A photo has one scale, so a change to it is a step for each of the photo's marks.
        """
        with self.changing(self._case_of("marks", mark)) as db:
            current = queries.mark(db, mark)
            if recipe == current.recipe:
                return current
            require_in_use(current.withdrawn, "mark")
            require_latest(db, current.case_id, f"recipe {mark}", current, examiner, revision)
            if action is None:
                action = Action.UNDID if begins(recipe, current.recipe) else Action.PREPARED
            with series.following(db, current.case_id, examiner):
                _set_recipe(db, mark, recipe, examiner, action)
                if recipe.scale_step != current.recipe.scale_step:
                    _share_scale(db, current.photo_id, recipe, examiner)
            return queries.mark(db, mark)

    def change_kind(self, photo: int, role: PhotoRole, examiner: str, doubt: str = "") -> Photo:
        """It is withdrawn, with all that was made of it, and added again as this kind."""
        with self.changing(case := self._case_of("photos", photo)) as db:
            current = queries.photo(db, photo)
            if current.role == role:
                return current
            require_in_use(current.withdrawn, "photo")
            reason = f"It is a {role}, not a {current.role}"
            withdrawal = events.Withdrawal(
                action=Action.WITHDREW, what="photo", id=photo, reason=reason
            )
            with series.following(db, case, examiner):
                effects.record(db, case, examiner, withdrawal)
            content = contents.original(db, photo)
            return add_photo(db, case, current.name, content, role, examiner, (), doubt)

    def withdraw(self, what: Withdrawable, id: int, reason: str, examiner: str) -> None:
        """Keep something out of searches and reports. It stays in the case, and can be restored."""
        if not (reason := reason.strip()):
            raise UsageError(f"give a reason for withdrawing the {what}")
        event = events.Withdrawal(action=Action.WITHDREW, what=what, id=id, reason=reason)
        self._record_withdrawal(event, examiner)

    def restore(self, what: Withdrawable, id: int, examiner: str) -> None:
        event = events.Withdrawal(action=Action.RESTORED, what=what, id=id)
        self._record_withdrawal(event, examiner)

    def _record_withdrawal(self, event: events.Withdrawal, examiner: str) -> None:
        table = effects.TABLES[event.what]
        case = self._case_of(table, event.id)
        with self.changing(case) as db:
            [reason] = contents.row(db, table, event.id, "withdrawn")
            if bool(reason) != bool(event.reason):
                with series.following(db, case, examiner):
                    effects.record(db, case, examiner, event)
                if event.what != "search":
                    # A known shoe has one link to a mark, which its other pictures may now raise.
                    pictures = (w for w in profiles.watched(db, case) if w.kind == "known shoe")
                    profiles.expire(db, [picture.mark for picture in pictures])
            if event.action is Action.RESTORED and event.what != "photo":
                read = queries.mark if event.what == "mark" else queries.search
                if read(db, event.id).withdrawn:
                    raise UsageError(
                        f"first restore the photo or mark that this {event.what} is of"
                    )


def add_photo(
    db: sqlite3.Connection,
    case: int,
    name: str,
    content: bytes,
    role: PhotoRole,
    examiner: str,
    proposals: Sequence[Recipe],
    doubt: str = "",
) -> Photo:
    """Within the caller's transaction."""
    [kind] = contents.row(db, "cases", case, "kind")
    if (kind, role) in (("case", "sole photo"), ("known shoe", "mark")):
        raise UsageError(f"a {kind} cannot hold a {role}")
    photo, mark = next_id(db, "photos"), next_id(db, "marks")
    added = events.PhotoAdded(
        action=PHOTO_ACTIONS[role],
        photo=photo,
        mark=mark,
        name=name,
        sha256=sha256(content),
        doubt=doubt,
    )
    effects.record(db, case, examiner, added)
    contents.keep_original(db, photo, content)
    for number, recipe in enumerate(proposals):
        if number:
            mark = _add_mark(db, case, photo, examiner)
        _set_recipe(db, mark, recipe, examiner, Action.PROPOSED)
    return queries.photo(db, photo)


def begins(start: Recipe, whole: Recipe) -> bool:
    """Whether one recipe is the first steps of another."""
    return whole.steps[: len(start.steps)] == start.steps


def _share_scale(db: sqlite3.Connection, photo: int, recipe: Recipe, examiner: str) -> None:
    scale = recipe.scale_step
    for mark in queries.photo(db, photo).marks:
        if (own := queries.mark(db, mark).recipe).scale_step != scale:
            # If the change is an undo, this takes back the step that the change had added.
            earlier = Recipe(steps=own.steps[:-1])
            undoes = own.steps and own.steps[-1] == own.scale_step and earlier.scale_step == scale
            followed = earlier if undoes else own.then(scale or Reject(what="scale"))
            _set_recipe(db, mark, followed, examiner, Action.PREPARED)


def _add_mark(db: sqlite3.Connection, case: int, photo: int, examiner: str) -> int:
    mark = next_id(db, "marks")
    effects.record(db, case, examiner, events.MarkAdded(mark=mark, photo=photo))
    return mark


def _set_recipe(
    db: sqlite3.Connection, mark: int, recipe: Recipe, examiner: str, action: RecipeAction
) -> MarkRecord:
    current = queries.mark(db, mark)
    if current.role == "sole photo":
        raise UsageError("a photo of a sole takes no steps: its outline and print are predicted")
    if recipe != current.recipe:
        event = events.RecipeSet(action=action, mark=mark, recipe=recipe)
        effects.record(db, current.case_id, examiner, event)
    return queries.mark(db, mark)
