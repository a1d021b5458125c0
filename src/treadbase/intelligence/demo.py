"""The demo: synthetic soles, and a case whose synthetic mark one of them left.

It can be tried in a lab's own library, so it can also be taken out again.
"""

from itertools import count

from treadbase.cases.casebook import Casebook
from treadbase.cases.records import CaseSummary
from treadbase.intelligence.casework import Casework
from treadbase.library.library import Library
from treadbase.library.records import Reference
from treadbase.marks.recipe import Recipe
from treadbase.shipped import SAMPLES, demo_soles
from treadbase.system.files import sha256_of
from treadbase.system.progress import Progress

SOLES, MARK = SAMPLES / "soles", SAMPLES / "mark.jpg"
NUMBER, TITLE = "DEMO", "A synthetic mark"


def add_soles(library: Library, progress: Progress) -> None:
    library.add(SOLES, catalog=SOLES / "catalog.csv", restore=True, progress=progress)


def soles_in(library: Library) -> list[Reference]:
    """Those that a search of this library could name."""
    return [sole for sha256 in demo_soles() if (sole := library.store.with_hash(sha256))]


def case_in(book: Casebook) -> int | None:
    """The demo's case, if there is one."""
    return next((case.id for case in _cases(book) if case.title == TITLE and not case.purged), None)


def open_case(book: Casebook, examiner: str) -> int:
    """The demo's case, with its mark prepared. It is made if it is not there."""
    if (case := case_in(book)) is None:
        taken = {earlier.number.upper() for earlier in _cases(book)}
        number = next(free for n in count(1) if (free := f"{NUMBER}-{n}") not in taken)
        case = book.open_case(number, TITLE, examiner)
    if not book.case(case).photos:
        recipe = Recipe.read(SAMPLES / "recipe.json")
        [mark] = book.add_photo(case, MARK.name, MARK.read_bytes(), "mark", examiner).marks
        book.set_recipe(mark, recipe, examiner)
    return case


def remove(casework: Casework, examiner: str) -> None:
    """Take out the soles. The case is purged too, unless someone has put another photo in it."""
    if soles := soles_in(casework.library):
        casework.library.acting_as(examiner).remove(*(sole.sha256 for sole in soles))
    if (case := case_in(casework.book)) is not None:
        photos = {photo.sha256 for photo in casework.book.case(case).photos}
        if photos <= {sha256_of(MARK)}:
            casework.purge(case, "The demo was removed", examiner)


def _cases(book: Casebook) -> list[CaseSummary]:
    return [case for case in book.cases(NUMBER) if case.number.upper().startswith(f"{NUMBER}-")]
