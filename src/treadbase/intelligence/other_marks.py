"""Search a mark against the marks of other cases."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from treadbase import __version__
from treadbase.cases.casebook import Casebook
from treadbase.cases.kept_search import FrozenCandidate, Snapshot, sha256
from treadbase.cases.marks import MarkLoader
from treadbase.cases.records import MarkRecord
from treadbase.cases.snapshot import Exhibit, freeze
from treadbase.errors import InputError, NotFoundError, UsageError
from treadbase.formats.images import encode_image
from treadbase.intelligence.linking.impressions import Resemblance, compare_marks
from treadbase.intelligence.linking.index import Held
from treadbase.intelligence.linking.linker import Linker
from treadbase.intelligence.linking.profile import Summary
from treadbase.intelligence.linking.profiling import profile_of
from treadbase.library.library import Library
from treadbase.marks.completion import complete
from treadbase.marks.mark import Mark
from treadbase.matching.verdict import verdict
from treadbase.system.progress import Progress, silent


def compare(
    book: Casebook,
    library: Library,
    case: int,
    marks: Sequence[Mark],
    top: int,
    progress: Progress = silent,
) -> Snapshot:
    """The other marks, likest first."""
    listed = {mark.id: (number, mark) for number, mark in book.marks_of_other_cases(case)}
    profiles = _Profiles(book, library, {id: mark for id, (_, mark) in listed.items()})
    others, notes = profiles.held(progress)
    if not others:
        raise UsageError("no other case has a mark with a scale")

    comparison, exhibits = compare_marks(library.matcher, marks, others, top), []
    for rank, alike in enumerate(comparison.resemblances, 1):
        candidate = _candidate(*listed[alike.key], rank, alike)
        pictures = {"print.png": encode_image(alike.picture)}
        exhibits.append(Exhibit(candidate, alike.alignments, pictures))

    return freeze(
        comparison.marks,
        exhibits,
        scope="cases",
        searched=f"{len(others)} mark{'s' * (len(others) > 1)} of other cases",
        verdict=verdict([alike.lead for alike in comparison.resemblances]),
        notes=comparison.notes + notes,
        versions={
            "software": f"Treadbase {__version__}",
            "models": library.matcher.digest,
            "weights": library.store.models.describe(),
        },
    )


class _Profiles:
    """Those that standing searches keep. A mark with none, as in a closed case, gets one here."""

    def __init__(self, book: Casebook, library: Library, records: dict[int, MarkRecord]) -> None:
        self._book, self._records, self._loader = book, records, MarkLoader(book)
        self._matcher, self._digest = library.matcher, Linker(library).digest
        self._standing_is_current = book.index_state()[0] == self._digest

    def held(self, progress: Progress) -> tuple[Held, list[str]]:
        """Those that can be compared, and notes on the rest."""
        summaries, reasons = {}, Counter[str]()
        for done, record in enumerate(self._records.values()):
            progress(done, len(self._records) + 1)
            try:
                if (summary := Summary.from_bytes(self._bytes(record))).scale_is_assumed:
                    raise InputError("it has no scale")
                summaries[record.id] = summary
            except InputError as error:
                reasons[str(error).removeprefix(f"{record.label}: ")] += 1
            except NotFoundError:
                continue  # Its case has just been purged.
        # Counted and not named, since a note is not reached by a purge or a withdrawal.
        notes = [f"Left out {n} of other cases' marks: {why}." for why, n in reasons.items()]
        return Held([*summaries], [*summaries.values()], self._load), notes

    def _load(self, mark: int) -> bytes | None:
        with suppress(NotFoundError):
            return self._bytes(self._records[mark])
        return None

    def _bytes(self, record: MarkRecord) -> bytes:
        if self._standing_is_current and (stored := self._book.current_profile(record.id)):
            return stored
        key = sha256(f"{self._digest} {record.recipe.model_dump_json()}")
        if kept := self._book.rendering(record.id, key):
            return kept
        [mark] = complete(self._loader.load(record), self._matcher.finder, most=1).marks
        made = profile_of(self._matcher, "mark", mark, None).to_bytes()
        self._book.keep_rendering(record.id, key, made)
        return made


def _candidate(case: str, record: MarkRecord, rank: int, alike: Resemblance) -> FrozenCandidate:
    return FrozenCandidate(
        rank=rank,
        score=round(alike.score, 2),
        stands_out=alike.lead == "design",
        lead=alike.lead,
        brand=f"Case {case}",
        model=record.label,
        files=[record.name],
        kind="mark",
        sha256=record.sha256,
        case_id=record.case_id,
        mark_id=record.id,
    )
