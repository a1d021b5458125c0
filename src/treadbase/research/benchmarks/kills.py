"""Kill the server and the commands at random moments, and look for what was lost."""

import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import requests
from requests.exceptions import ChunkedEncodingError

from treadbase.cases import audit
from treadbase.cases.casebook import Casebook
from treadbase.conventions import SOLE_LENGTH_CM, SOLE_LENGTH_PX
from treadbase.errors import TreadbaseError
from treadbase.library.library import Library
from treadbase.marks.recipe import Recipe, Rotate
from treadbase.research.benchmarks import processes
from treadbase.research.benchmarks.processes import Server, serving
from treadbase.shipped import SAMPLES
from treadbase.system.jobs import Jobs
from treadbase.system.progress import Progress

CLIENTS = 2
# A life is counted in acknowledged changes, so that it is the same on a slow machine.
MEAN_LIFE_CHANGES, LAST_MOMENT_SECONDS = 30, 0.1
# Some servers are killed while they start, and some only once they have finished their searches.
KILLED_STARTING, KILLED_AFTER_SEARCHING = 0.1, 0.3
PRINTS = sorted(SAMPLES.glob("decoys/*.png"))[:8]
SEARCHES_A_LIFE, REPORTED_SHARE = 0.3, 0.1


@dataclass
class KillCount:
    """`acknowledged` counts changes that the server confirmed, or references held before a kill."""

    victim: str
    kills: int = 0
    acknowledged: int = 0
    lost: list[str] = field(default_factory=list)
    note: str = ""


def kill_server(folder: Path, kills: int, rng: random.Random, progress: Progress) -> KillCount:
    """Clients work without pause. Whatever was acknowledged must be in a log that verifies."""
    Library(folder).add(PRINTS, prints=True)
    clients = [_Client(f"client {n}", random.Random(rng.random())) for n in range(CLIENTS)]
    tally = KillCount("serve")

    def acknowledged() -> int:
        return sum(len(client.receipts) + len(client.jobs) for client in clients)

    while tally.kills < kills:
        with ThreadPoolExecutor(CLIENTS) as pool, serving(folder) as server:
            fate = rng.random()
            if fate > 1 - KILLED_AFTER_SEARCHING:
                _wait_for_jobs(server, folder)
            working = [pool.submit(client.work, server) for client in clients]
            life = 0 if fate < KILLED_STARTING else rng.expovariate(1 / MEAN_LIFE_CHANGES)
            last = acknowledged() + life
            while acknowledged() < last and not any(client.done() for client in working):
                time.sleep(0.005)
            time.sleep(rng.uniform(0, LAST_MOMENT_SECONDS))
        for finished in working:
            finished.result()
        tally.kills += 1
        progress(tally.kills, kills)

    with serving(folder) as server:
        _wait_for_jobs(server, folder)
    jobs = Counter(job.state for job in Jobs(folder).recent("search", most_ended=kills * CLIENTS))
    tally.note = ", ".join(f"{count} searches {state}" for state, count in jobs.items())
    tally.acknowledged = acknowledged()
    tally.lost = audit.problems(folder) + [lost for c in clients for lost in c.losses(folder)]
    return tally


def kill_commands(
    folder: Path, kills: int, rng: random.Random, progress: Progress
) -> list[KillCount]:
    """Each is killed and run again, and must then leave what it does when it is left alone."""
    start, other, work = folder / "start", folder / "other", folder / "work"
    Library(start).add(PRINTS[:4], prints=True)
    Library(other).add(PRINTS[3:], prints=True)
    Library(other).group(*(path.name for path in PRINTS[3:6]))
    Casebook(start).open_case("1", "", "Benchmark")
    library, copy = work / "library", work / "copy"
    commands = {
        "add": ["add", library, "--prints", *PRINTS[4:]],
        "merge": ["merge", library, other],
        "remove": ["remove", library, *(path.name for path in PRINTS[:3])],
        "backup": ["backup", library, copy],
    }

    def reset() -> None:
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(start, library)

    tallies, done = [], 0
    processes.run("--version")  # The first process takes longer to start.
    for number, (name, command) in enumerate(commands.items()):
        reset()
        began = time.perf_counter()
        processes.run(*command)
        seconds, result = time.perf_counter() - began, copy if name == "backup" else library
        expected, tally = _holdings(result), KillCount(name)
        while tally.kills < len(range(number, kills, len(commands))):
            reset()
            process = processes.start(*command)
            process.join(rng.uniform(0, seconds))
            process.kill()
            process.join()
            if process.exitcode == 0:
                continue  # It finished first.
            tally.kills, done = tally.kills + 1, done + 1
            tally.acknowledged += len(Library(start))
            shutil.rmtree(copy.with_suffix(".partial"), ignore_errors=True)  # as `backup` asks
            processes.run(*command)
            if processes.run("check", result) != 0:
                tally.lost.append(f"`check` failed after kill {tally.kills} of {name}")
            tally.lost += [
                f"kill {tally.kills} of {name} left other {what}: {held}"
                for what, held in _holdings(result).items()
                if held != expected[what]
            ]
            progress(done, kills)
        tallies.append(tally)
    return tallies


def _wait_for_jobs(server: Server, folder: Path) -> None:
    """The clients' own. Standing searches would first compare every mark that was uploaded."""
    server.wait_until_ready()
    jobs = Jobs(folder)
    for job in jobs.recent("search", most_ended=0):
        jobs.wait(job.id)


def _holdings(folder: Path) -> dict[str, object]:
    """What a command's outcome is judged by."""
    designs: dict[int, list[str]] = {}
    for reference in Library(folder, create=False).references():
        designs.setdefault(reference.design, []).append(reference.file)
    return {
        "designs": sorted(map(sorted, designs.values())),
        "files among the originals": sorted(path.name for path in folder.glob("originals/*/*")),
        "cases": len(Casebook(folder).cases()),
    }


@dataclass
class _Client:
    """Does random casework on cases of its own, and keeps a receipt for each acknowledged change.

    A receipt is a case, and a text that its log must hold.
    """

    name: str
    rng: random.Random
    case: int = 0
    marks: list[int] = field(default_factory=list)
    receipts: list[tuple[int, str]] = field(default_factory=list)
    jobs: list[tuple[int, str]] = field(default_factory=list)
    purges_asked: set[int] = field(default_factory=set)
    tokens_made: int = 0

    def work(self, server: Server) -> None:
        """Until the server dies."""
        steps = [self._open, self._note, self._upload, self._prepare, self._judge, self._purge]
        weights = [2, 8, 4, 8, 8, 0.2]
        with suppress(TreadbaseError, requests.ConnectionError, ChunkedEncodingError):
            server.wait_until_ready()
            wants_search = self.rng.random() < SEARCHES_A_LIFE
            while True:
                if not self.case:
                    self._open(server)
                elif not self.marks:
                    self._upload(server)
                elif wants_search:
                    self._search(server)
                    wants_search = False
                else:
                    self.rng.choices(steps, weights)[0](server)

    def losses(self, folder: Path) -> list[str]:
        """The receipts that are not honoured. A purge erases all of its case's but its own."""
        book, jobs = Casebook(folder), Jobs(folder)
        cases = {case: book.case(case) for case in {case for case, _ in self.receipts}}
        purged = {case for case in self.purges_asked if cases[case].purged}
        logs = {id: "".join(entry.details or "" for entry in c.log) for id, c in cases.items()}
        due = [
            (case, text) for case, text in self.receipts if case not in purged or "purge" in text
        ]
        lost = [f"case {case} lost {text}" for case, text in due if text not in logs[case]]
        return lost + [
            f"case {case} has job {job} {logs[case].count(job)} times"
            for case, job in self.jobs
            # A job that is cut short several times running gives up, and says so.
            if case not in self.purges_asked
            and logs[case].count(job) != 1
            and "went down" not in (jobs.get(job).error or "")
        ]

    def _token(self, what: str) -> str:
        self.tokens_made += 1
        return f"{self.name} {what} {self.tokens_made}."

    def _open(self, server: Server) -> None:
        token = self._token("case")
        self.case = server.call("POST", "cases", json={"number": token}).json()["id"]
        self.marks = []
        self.receipts.append((self.case, token))

    def _note(self, server: Server) -> None:
        token = self._token("note")
        server.call("PUT", f"cases/{self.case}/notes", json={"note": token})
        self.receipts.append((self.case, token))

    def _upload(self, server: Server) -> None:
        token, content = self._token("photo"), self.rng.choice(PRINTS).read_bytes()
        added = server.call("POST", f"cases/{self.case}/marks?name={token}", data=content)
        self.marks.append(added.json()["id"])
        self.receipts.append((self.case, token))

    def _prepare(self, server: Server) -> None:
        turn = Rotate(degrees=self.rng.uniform(1, 9))
        recipe = Recipe().given(SOLE_LENGTH_PX / SOLE_LENGTH_CM, upright=True).then(turn)
        server.call("PUT", f"marks/{self.marks[-1]}/recipe", json=recipe.model_dump(mode="json"))
        self.receipts.append((self.case, repr(turn.degrees)))

    def _search(self, server: Server) -> None:
        self._prepare(server)
        wanted = {"marks": self.marks[-1:], "top": 3}
        job = server.call("POST", f"cases/{self.case}/searches?background=true", json=wanted)
        self.jobs.append((self.case, job.json()["id"]))

    def _judge(self, server: Server) -> None:
        """A search that has finished, if the one picked has, and sometimes report on it."""
        case, job = self.rng.choice(self.jobs or [(0, "")])
        if not job or case in self.purges_asked:
            return
        if result := server.call("GET", f"jobs/{job}").json()["result"]:
            token = self._token("decision")
            server.call("PUT", f"searches/{result['search']}/candidates/1", json={"note": token})
            self.receipts.append((case, token))
            with suppress(requests.HTTPError):  # 409, if another search lands meanwhile
                if self.rng.random() < REPORTED_SHARE:
                    report = server.call("POST", f"cases/{case}/reports").json()["id"]
                    self.receipts.append((case, f'"report": {report},'))

    def _purge(self, server: Server) -> None:
        token, case = self._token("purge"), self.case
        self.case = 0
        self.purges_asked.add(case)
        server.call("POST", f"cases/{case}/purge", json={"note": token})
        self.receipts.append((case, token))
