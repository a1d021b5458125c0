"""Routes for an administrator who has no terminal: backups, checks and users."""

import shutil
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from treadbase import __version__
from treadbase.cases.accounts import Person, Role, User
from treadbase.cases.caretaker import Caretaker, Chore
from treadbase.cases.names import same_person
from treadbase.errors import UsageError
from treadbase.system.jobs import Job
from treadbase.system.records import Record
from treadbase.web.dependencies import TheBench, Who

MOST_PROBLEMS = 200
Name = Annotated[str, Query(max_length=300)]
Password = Annotated[str, Field(max_length=1000)]


async def _administrator(who: Who) -> Person:
    who.require(Role.ADMINISTRATOR, "manage backups, checks and users")
    return who


async def _caretaker(request: Request) -> Caretaker:
    return request.app.state.caretaker


TheCaretaker = Annotated[Caretaker, Depends(_caretaker)]
router = APIRouter(dependencies=[Depends(_administrator)])


class Administration(Record):
    """`problems` are the latest chore's, if this server did it."""

    version: str
    library: str
    free_bytes: int
    backup_folder: str
    chores: list[Chore]
    problems: list[str]
    users: list[User]


class NewBackup(BaseModel):
    folder: Annotated[str, Field(max_length=1000, description="On the server's machine.")]


class NewUser(BaseModel):
    name: Annotated[str, Field(max_length=300)]
    role: Role
    password: Password


class NewRole(BaseModel):
    role: Role


class NewPassword(BaseModel):
    password: Password


@router.get("/administration")
def read_administration(bench: TheBench, caretaker: TheCaretaker) -> Administration:
    """Where the library is, its latest backups and checks, and its users."""
    return Administration(
        version=__version__,
        library=str(caretaker.path),
        free_bytes=shutil.disk_usage(caretaker.path).free,
        backup_folder=str(caretaker.usual_folder()),
        chores=caretaker.chores(),
        problems=caretaker.problems[:MOST_PROBLEMS],
        users=bench.access.accounts.users(),
    )


@router.post("/backups")
def start_backup(new: NewBackup, caretaker: TheCaretaker, who: Who) -> Job:
    """Copy the library into a new, dated folder inside `folder`, and verify the copy."""
    return caretaker.start_backup(new.folder, who.name)


@router.post("/checks")
def start_check(caretaker: TheCaretaker, who: Who) -> Job:
    """Verify and mend the library, as `treadbase check` does."""
    return caretaker.start_check(who.name)


@router.post("/users")
def add_user(new: NewUser, request: Request, response: Response, bench: TheBench) -> None:
    """The first must be an administrator. It ends the key, so the caller is logged in as them."""
    access = bench.access
    is_first = not access.accounts.has_users()
    if is_first and new.role != Role.ADMINISTRATOR:
        raise UsageError("the first user must be an administrator, or nobody could add another")
    added = access.accounts.add(new.name, new.role, new.password)
    if is_first:
        access.log_in(added, request, response)


@router.put("/users/role")
def set_role(name: Name, new: NewRole, bench: TheBench) -> None:
    """The last administrator keeps that role."""
    bench.access.accounts.set_role(name, new.role, keep_an_administrator=True)


@router.put("/users/password")
def set_password(
    name: Name, new: NewPassword, request: Request, response: Response, bench: TheBench, who: Who
) -> None:
    """It ends the user's sessions, but for the one that asks."""
    bench.access.accounts.set_password(name, new.password)
    if same_person(name, who.name):
        bench.access.log_in(who, request, response)


@router.delete("/users")
def remove_user(name: Name, bench: TheBench) -> None:
    """Their name stays in the logs. The last administrator cannot be removed."""
    bench.access.accounts.remove(name, keep_an_administrator=True)
