"""A whole case: disclosed as one bundle, verified, or purged."""

import hashlib
import json
import re
import zipfile
from typing import IO

from treadbase.cases import log
from treadbase.cases.casebook import Casebook, Record
from treadbase.database import now
from treadbase.errors import StorageError


def write_bundle(book: Casebook, id: int, file: IO[bytes], examiner: str) -> None:
    """A ZIP of the originals, recipes, searches, reports and log, with a list of their hashes.

    It leaves the lab, so it holds nothing of other cases.
    """
    with book.changing(id) as db:
        log.append(db, id, examiner, "exported the case")
    case, sums, withheld = book.case(id), [], set()
    for search in case["searches"]:
        if search["scope"] == "cases":
            search["notes"] = ["Other cases' numbers and marks are withheld."]
            for candidate in search["candidates"]:
                withheld |= {(search["id"], name) for name in _blank(candidate, "withheld")}
                candidate |= {"brand": "Another case", "case_id": None}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bundle:

        def put(name: str, content: bytes) -> None:
            bundle.writestr(name, content)
            sums.append(f"{hashlib.sha256(content).hexdigest()}  {name}\n")

        put("case.json", json.dumps(case, indent=1, ensure_ascii=False).encode())
        for mark in case["marks"]:
            name = re.sub(r"[^\w.-]", "_", mark["name"])[-100:]
            put(f"marks/{mark['id']}-{name}", book.original(mark["id"]))
            put(f"recipes/{mark['id']}.json", book.mark_record(mark["id"])["recipe"].encode())
        for search in case["searches"]:
            for name, content in book.snapshot(search["id"]).pictures.items():
                if (search["id"], name) not in withheld:
                    put(f"searches/{search['id']}/{name}", content)
        for report in case["reports"]:
            put(f"reports/{report['id']}.html", book.report(report["id"]).encode())
        bundle.writestr("SHA256SUMS", "".join(sums))


def purge(book: Casebook, id: int, reason: str, examiner: str) -> None:
    """Erase everything but the case's number and who acted when. Freed pages are zeroed."""
    with book.changing(id) as db:
        for table in ("searches", "marks", "reports"):
            db.execute(f"DELETE FROM {table} WHERE case_id = ?", [id])
        db.execute("UPDATE cases SET title = '', notes = '', purged = ? WHERE id = ?", (now(), id))
        db.execute("UPDATE log SET details = NULL WHERE case_id = ?", [id])
        log.append(db, id, examiner, "purged the case", reason=reason)

        # Other cases' searches for linked scenes hold copies of this case's marks.
        query = "SELECT id, case_id, record FROM searches WHERE json_extract(record, ?) = ?"
        for search, other, text in db.execute(query, ("$.scope", "cases")).fetchall():
            record = json.loads(text)
            if copies := [c for c in record["candidates"] if c["case_id"] == id]:
                for candidate in copies:
                    names = [(search, name) for name in _blank(candidate, "purged")]
                    db.executemany("DELETE FROM pictures WHERE search_id = ? AND name = ?", names)
                db.execute(
                    "UPDATE searches SET record = ? WHERE id = ?", (json.dumps(record), search)
                )
                log.append(db, other, examiner, "removed a purged case's marks", search=search)


def problems(book: Casebook) -> list[str]:
    """Whatever no longer agrees with its hash."""
    found = book.db.problems()
    for summary in book.cases():
        case = book.case(summary["id"])
        wrong = [] if case["log_intact"] else ["its log has been altered"]
        for report in case["reports"]:
            if hashlib.sha256(book.report(report["id"]).encode()).hexdigest() != report["sha256"]:
                wrong.append(f"report {report['id']} has been altered")
        for mark in case["marks"]:
            try:
                book.original(mark["id"])
            except StorageError as error:
                wrong.append(str(error))
        found += [f"case {case['number']}: {problem}" for problem in wrong]
    return found


def _blank(candidate: Record, why: str) -> list[str]:
    """Take another case's mark out of a candidate, and return the names of its pictures."""
    names = list(candidate["pictures"].values())
    candidate |= {"model": why, "files": [], "pictures": {}, "sha256": ""}
    return names
