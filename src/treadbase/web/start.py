"""Routes for a library's first start: its weights, and the demo."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel

from treadbase import shipped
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
    weights: str  # whose they are, and on what terms


class NewWeights(BaseModel):
    set: Literal["research", "free"]


class DemoRequest(Record):
    pass


@router.get("/start")
def read_start(bench: TheBench) -> Start:
    """Whether the library is empty, whether the demo is in it, and which weights it works with."""
    library = bench.library
    return Start(
        references=len(library),
        demo_soles=len(demo.soles_in(library)),
        weights=library.store.models.describe(),
    )


@router.put("/weights")
def choose_weights(new: NewWeights, bench: TheBench, who: Who) -> None:
    """Work with a shipped set from now on. The next check or search derives references again."""
    who.require(Role.ADMINISTRATOR, "choose the weights")
    bench.library.acting_as(names.required(who.name)).use_weights(shipped.SETS[new.set])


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
