"""Routes that turn a dropped folder of scene photos into cases."""

from typing import Annotated

from fastapi import APIRouter, Query

from treadbase.cases.intake.records import DateOrder, Intake
from treadbase.web.dependencies import Examiner, TheBench, Upload

router = APIRouter()
Dates = Annotated[DateOrder | None, Query(description="How the table writes dates like 3/4/2030.")]


@router.post("/intakes")
def begin_intake(
    bench: TheBench, examiner: Examiner, files: Annotated[int, Query(ge=0)] = 0
) -> Intake:
    """`files` is how many will be sent, by which an upload that is cut short can say so."""
    return bench.casework.filer.intake(bench.book.begin_intake(examiner, files))


@router.get("/intakes")
def list_intakes(bench: TheBench) -> list[Intake]:
    """Newest first, those that are not filed yet and the last week's."""
    return bench.casework.filer.recent()


@router.put("/intakes/{id}/files")
def send_file(
    id: str, path: Annotated[str, Query(max_length=2000)], content: Upload, bench: TheBench
) -> None:
    """The body is a picture or a table. It replaces any with the same path in the folder."""
    bench.book.receive(id, path, content)


@router.delete("/intakes/{id}/files")
def take_file_back(id: str, path: str, bench: TheBench) -> None:
    """Erase one file, such as a wrong table, before the intake starts."""
    bench.book.take_back(id, path)


@router.get("/intakes/{id}")
def read_intake(id: str, bench: TheBench, dates: Dates = None) -> Intake:
    """Which file will go to which case or, once it has started, what became of each."""
    return bench.casework.filer.intake(id, dates)


@router.post("/intakes/{id}/start")
def start_intake(id: str, bench: TheBench, examiner: Examiner, dates: Dates = None) -> Intake:
    """File the photos, and find, search and link their marks. It also resumes a stopped one."""
    return bench.casework.filer.start(id, dates, examiner)


@router.delete("/intakes/{id}")
def drop_intake(id: str, bench: TheBench) -> None:
    """Stop it, and erase what has not been filed. The cases that it opened stay."""
    with bench.casework.reserve.released():
        bench.casework.filer.drop(id)
