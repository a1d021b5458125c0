"""Cases in their own database. Pictures are in it too, so a change and its log entry are one."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

from treadbase.cases import log
from treadbase.cases.schema import MIGRATIONS
from treadbase.cases.snapshot import Snapshot
from treadbase.database import Database, now
from treadbase.errors import NotFoundError, StorageError, UsageError
from treadbase.images import read_image
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe

Role = Literal["mark", "test impression"]
Decision = Literal["open", "shortlisted", "excluded"]
Record = dict[str, Any]
# These leave the findings as they were, so a review still holds after them.
PASSIVE = ("reviewed the case", "issued a report", "exported the case", "opened the case")


class Casebook:
    FILE = "cases.sqlite"

    def __init__(self, library: Path) -> None:
        self.db = Database(library / self.FILE, MIGRATIONS)

    def cases(self) -> list[Record]:
        count = "(SELECT count(*) FROM {} WHERE case_id = cases.id) AS {}"
        counts = ", ".join(count.format(table, table) for table in ("marks", "searches", "reports"))
        return [
            dict(row) for row in self.db.rows(f"SELECT *, {counts} FROM cases ORDER BY id DESC")
        ]

    def open_case(self, number: str, title: str, examiner: str) -> int:
        if not (number := number.strip()):
            raise UsageError("a case needs a number")
        with self.db.writing() as db:
            if db.execute(
                "SELECT 1 FROM cases WHERE fold(number) = ?", [number.casefold()]
            ).fetchone():
                raise UsageError(f"case {number} exists already")
            case = _insert(db, "cases", number, title.strip(), "", now(), None)
            log.append(db, case, examiner, "opened the case", number=number, title=title)
        return case

    def case(self, id: int) -> Record:
        with self.db.reading() as db:

            def listed(columns: str, table: str) -> list[Record]:
                return [
                    dict(r)
                    for r in db.execute(
                        f"SELECT {columns} FROM {table} WHERE case_id = ? ORDER BY id", [id]
                    )
                ]

            entries = log.entries(db, id)
            findings = max(
                (n for n, e in enumerate(entries) if e["action"] not in PASSIVE), default=0
            )
            reviews = [e for e in entries[findings:] if e["action"] == "reviewed the case"]
            return dict(_one(db, "cases", id)) | {
                "marks": listed("id, name, role, sha256", "marks"),
                "searches": [_search(db, row["id"]) for row in listed("id", "searches")],
                "reports": listed("id, examiner, issued, sha256", "reports"),
                "review": reviews[-1] if reviews else None,
                "log": entries,
                "log_intact": log.intact(entries),
            }

    def set_notes(self, case: int, notes: str, examiner: str) -> None:
        with self.changing(case) as db:
            db.execute("UPDATE cases SET notes = ? WHERE id = ?", (notes, case))
            log.append(db, case, examiner, "wrote notes", notes=notes)

    def add_mark(self, case: int, name: str, content: bytes, role: Role, examiner: str) -> int:
        read_image(content, grey=True)  # Refuses a broken file before anything is stored.
        sha256 = hashlib.sha256(content).hexdigest()
        with self.changing(case) as db:
            mark = _insert(db, "marks", case, name, role, sha256, Recipe().model_dump_json())
            db.execute("INSERT INTO originals VALUES (?, ?)", (mark, content))
            log.append(db, case, examiner, f"added a {role}", mark=mark, name=name, sha256=sha256)
        return mark

    def mark_record(self, id: int) -> Record:
        with self.db.reading() as db:
            return dict(_one(db, "marks", id))

    def original(self, mark: int) -> bytes:
        record = self.mark_record(mark)
        content = self.db.rows("SELECT content FROM originals WHERE mark_id = ?", mark)[0][0]
        if hashlib.sha256(content).hexdigest() != record["sha256"]:
            raise StorageError(
                f"{record['name']} no longer has its recorded SHA-256; restore a backup"
            )
        return content

    def mark(self, id: int) -> Mark:
        record = self.mark_record(id)
        recipe = Recipe.model_validate_json(record["recipe"])
        return Mark(
            read_image(self.original(id), grey=True), recipe, record["name"], record["sha256"]
        )

    def set_recipe(self, mark: int, recipe: Recipe, examiner: str) -> None:
        case = self.mark_record(mark)["case_id"]
        with self.changing(case) as db:
            db.execute("UPDATE marks SET recipe = ? WHERE id = ?", (recipe.model_dump_json(), mark))
            log.append(
                db,
                case,
                examiner,
                "prepared a mark",
                mark=mark,
                recipe=recipe.model_dump(mode="json"),
            )

    def keep_search(self, case: int, marks: list[int], snapshot: Snapshot, examiner: str) -> int:
        record = json.dumps(snapshot.record | {"mark_ids": marks})
        with self.changing(case) as db:
            search = _insert(db, "searches", case, examiner, record)
            db.executemany(
                "INSERT INTO pictures VALUES (?, ?, ?)",
                [(search, *p) for p in snapshot.pictures.items()],
            )
            digest = hashlib.sha256(record.encode()).hexdigest()
            log.append(db, case, examiner, "searched", search=search, marks=marks, sha256=digest)
        return search

    def search(self, id: int) -> Record:
        """The search as it was made, with the decisions since taken on its candidates."""
        with self.db.reading() as db:
            return _search(db, id)

    def picture(self, search: int, name: str) -> bytes:
        if rows := self.db.rows(
            "SELECT content FROM pictures WHERE search_id = ? AND name = ?", search, name
        ):
            return rows[0][0]
        raise NotFoundError("there is no such picture")

    def snapshot(self, search: int) -> Snapshot:
        rows = self.db.rows("SELECT name, content FROM pictures WHERE search_id = ?", search)
        return Snapshot(self.search(search), dict(map(tuple, rows)))

    def decide(
        self,
        search: int,
        rank: int,
        decision: Decision,
        note: str,
        nudge: list[float],
        examiner: str,
    ) -> None:
        """`nudge` corrects the overlay: pixels right and down, degrees, scale."""
        record = self.search(search)
        if not 1 <= rank <= len(record["candidates"]):
            raise NotFoundError(f"there is no candidate {rank}")
        with self.changing(record["case_id"]) as db:
            row = search, rank, decision, note, json.dumps(nudge), examiner
            db.execute("REPLACE INTO decisions VALUES (?, ?, ?, ?, ?, ?)", row)
            details = {
                "search": search,
                "rank": rank,
                "decision": decision,
                "note": note,
                "nudge": nudge,
            }
            log.append(db, record["case_id"], examiner, "judged a candidate", **details)

    def review(self, case: int, note: str, examiner: str) -> None:
        with self.changing(case) as db:
            workers = {
                e["examiner"].casefold()
                for e in log.entries(db, case)
                if e["action"] not in PASSIVE
            }
            if examiner.strip().casefold() in workers:
                raise UsageError(
                    "a review must come from a colleague who has not worked on the case"
                )
            log.append(db, case, examiner, "reviewed the case", note=note)

    def keep_report(self, case: int, page: str, examiner: str) -> int:
        sha256 = hashlib.sha256(page.encode()).hexdigest()
        with self.changing(case) as db:
            report = _insert(db, "reports", case, examiner, now(), sha256, page)
            log.append(db, case, examiner, "issued a report", report=report, sha256=sha256)
        return report

    def report(self, id: int) -> str:
        with self.db.reading() as db:
            return _one(db, "reports", id)["page"]

    @contextmanager
    def changing(self, case: int) -> Iterator[sqlite3.Connection]:
        with self.db.writing() as db:
            if _one(db, "cases", case)["purged"]:
                raise UsageError("this case was purged")
            yield db


def _insert(db: sqlite3.Connection, table: str, *values: object) -> int:
    return (
        db.execute(f"INSERT INTO {table} VALUES (NULL{', ?' * len(values)})", values).lastrowid or 0
    )


def _one(db: sqlite3.Connection, table: str, id: int) -> sqlite3.Row:
    if row := db.execute(f"SELECT * FROM {table} WHERE id = ?", [id]).fetchone():
        return row
    raise NotFoundError(f"there is no number {id} among the {table}")


def _search(db: sqlite3.Connection, id: int) -> Record:
    row = dict(_one(db, "searches", id))
    record = json.loads(row.pop("record")) | row
    decisions = {
        d["rank"]: d for d in db.execute("SELECT * FROM decisions WHERE search_id = ?", [id])
    }
    for candidate in record["candidates"]:
        candidate |= {"decision": "open", "note": "", "nudge": [0, 0, 0, 1]}
        if made := decisions.get(candidate["rank"]):
            candidate |= {
                "decision": made["decision"],
                "note": made["note"],
                "nudge": json.loads(made["nudge"]),
            }
    return record
