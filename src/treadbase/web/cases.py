"""Routes for cases, their searches and their reports."""

import mimetypes
import tempfile
from collections.abc import Iterator
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, Field

from treadbase.cases import custody
from treadbase.cases.casebook import Decision, Record
from treadbase.cases.comparison import compare
from treadbase.cases.snapshot import snapshot_of
from treadbase.errors import UsageError
from treadbase.reports.report import case_report
from treadbase.web.bench import Examiner, TheBench

router = APIRouter()
Line = Annotated[str, Field(max_length=300)]
Text = Annotated[str, Field(max_length=50_000)]
Slide = Annotated[float, Field(ge=-1e4, le=1e4)]
REPORT_POLICY = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; frame-ancestors 'none'"
}


class NewCase(BaseModel):
    number: Line
    title: Line = ""


class Note(BaseModel):
    note: Text = ""


class NewSearch(BaseModel):
    marks: Annotated[list[int], Field(min_length=1, max_length=12)]
    scope: Literal["library", "cases", "impressions"] = "library"
    where: dict[Line, Line] = {}
    top: Annotated[int, Field(ge=1, le=100)] = 20


class Judgement(Note):
    decision: Decision = "open"
    nudge: tuple[Slide, Slide, Slide, Annotated[float, Field(ge=0.2, le=5)]] = (0, 0, 0, 1)


@router.get("/cases")
def list_cases(bench: TheBench) -> list[Record]:
    return bench.book.cases()


@router.post("/cases")
def open_case(new: NewCase, bench: TheBench, examiner: Examiner) -> Record:
    return {"id": bench.book.open_case(new.number, new.title, examiner)}


@router.get("/cases/{case}")
def read_case(case: int, bench: TheBench) -> Record:
    return bench.book.case(case)


@router.put("/cases/{case}/notes")
def write_notes(case: int, body: Note, bench: TheBench, examiner: Examiner) -> None:
    bench.book.set_notes(case, body.note, examiner)


@router.post("/cases/{case}/review")
def review_case(case: int, body: Note, bench: TheBench, examiner: Examiner) -> None:
    bench.book.review(case, body.note, examiner)


@router.post("/cases/{case}/searches")
def search(case: int, new: NewSearch, bench: TheBench, examiner: Examiner) -> Record:
    if any(bench.book.mark_record(mark)["case_id"] != case for mark in new.marks):
        raise UsageError("that mark belongs to another case")
    with bench.searching():
        marks = [bench.mark(mark) for mark in new.marks]
        if new.scope == "library":
            snapshot = snapshot_of(
                bench.store, bench.library.search(marks, top=new.top, where=new.where)
            )
        else:
            snapshot = compare(bench.book, case, marks, new.scope, new.top)
    return bench.book.search(bench.book.keep_search(case, new.marks, snapshot, examiner))


@router.get("/searches/{search}")
def read_search(search: int, bench: TheBench) -> Record:
    return bench.book.search(search)


@router.get("/searches/{search}/pictures/{name}")
def read_search_picture(search: int, name: str, bench: TheBench) -> Response:
    return Response(bench.book.picture(search, name), media_type=mimetypes.guess_type(name)[0])


@router.put("/searches/{search}/candidates/{rank}")
def judge_candidate(
    search: int, rank: int, body: Judgement, bench: TheBench, examiner: Examiner
) -> None:
    bench.book.decide(search, rank, body.decision, body.note, list(body.nudge), examiner)


@router.get("/cases/{case}/draft")
def preview_report(case: int, bench: TheBench, true_size: bool = False) -> HTMLResponse:
    return HTMLResponse(
        case_report(bench.book, case, "Not yet signed", true_size=true_size, draft=True),
        headers=REPORT_POLICY,
    )


@router.post("/cases/{case}/reports")
def issue_report(case: int, bench: TheBench, examiner: Examiner, true_size: bool = False) -> Record:
    return {
        "id": bench.book.keep_report(
            case, case_report(bench.book, case, examiner, true_size=true_size), examiner
        )
    }


@router.get("/reports/{report}")
def read_report(report: int, bench: TheBench) -> HTMLResponse:
    return HTMLResponse(bench.book.report(report), headers=REPORT_POLICY)


@router.post("/cases/{case}/bundle")
def export_case(case: int, bench: TheBench, examiner: Examiner) -> StreamingResponse:
    # Beside the cases, not in the system's shared temporary folder. It is closed once sent.
    file = tempfile.TemporaryFile(dir=bench.store.path)  # noqa: SIM115
    custody.write_bundle(bench.book, case, file, examiner)

    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(1 << 20):
                yield chunk

    headers = {"Content-Disposition": f'attachment; filename="case-{case}.zip"'}
    return StreamingResponse(chunks(), media_type="application/zip", headers=headers)


@router.post("/cases/{case}/purge")
def purge_case(case: int, body: Note, bench: TheBench, examiner: Examiner) -> None:
    custody.purge(bench.book, case, body.note, examiner)
    bench.forget()
