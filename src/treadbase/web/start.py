"""Routes for a library's first start, and for the demo that it offers."""

from fastapi import APIRouter

from treadbase.cases import names
from treadbase.cases.accounts import Role
from treadbase.intelligence import demo
from treadbase.system.jobs import Job, Running
from treadbase.system.records import Record
from treadbase.web.dependencies import Bench, Created, TheBench, Who

router = APIRouter()


class Start(Record):
    """What the library holds. `demo_soles` counts the references that are synthetic."""

    references: int
    demo_soles: int


class DemoRequest(Record):
    pass


@router.get("/start")
def read_start(bench: TheBench) -> Start:
    """Whether the library is empty, and whether the demo is in it."""
    return Start(references=len(bench.library), demo_soles=len(demo.soles_in(bench.library)))


@router.post("/demo")
def add_demo(bench: TheBench, who: Who) -> Job:
    """Add the synthetic soles and their case. The job's result has the case's `id`."""
    who.require(Role.ADMINISTRATOR, "add the demo")
    examiner = names.required(who.name)
    return bench.jobs.submit("demo", DemoRequest(), examiner=examiner, title="Adding the demo")


@router.delete("/demo")
def remove_demo(bench: TheBench, who: Who) -> None:
    """Remove its soles, and purge its case unless that holds some other photo."""
    who.require(Role.ADMINISTRATOR, "remove the demo")
    demo.remove(bench.casework, names.required(who.name))


def register_jobs(bench: Bench) -> None:
    def add(request: DemoRequest, job: Running) -> Created:
        demo.add_soles(bench.library.acting_as(job.examiner), job.progress)
        return Created(id=demo.open_case(bench.book, job.examiner))

    bench.jobs.register("demo", DemoRequest, add, lane="library")
