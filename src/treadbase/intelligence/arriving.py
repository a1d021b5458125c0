"""What is done to a picture as it enters a case, whether it comes alone or in a folder."""

from treadbase.errors import InputError, ModelError
from treadbase.formats.decoding import check_whole
from treadbase.formats.pages import page_count
from treadbase.library.library import Library
from treadbase.marks.mark import Mark
from treadbase.marks.recipe import Recipe


def doubt_on_arrival(content: bytes) -> str:
    """What whoever adds the file should know, if anything. One that was cut short is refused."""
    check_whole(content)
    if (pages := page_count(content)) > 1:
        return f"Only the first of its {pages} pages is used; add the others as files of their own."
    return ""


def proposed(
    library: Library, content: bytes, name: str, px_per_cm: float | None = None
) -> tuple[list[Recipe], list[str]]:
    """A recipe for each mark that a search of the file would use, and notes on them."""
    from treadbase.marks.completion import complete

    photo = Mark.decode(content, Recipe().given(px_per_cm), name)
    try:
        found = complete(photo, library.matcher.finder)
    except (InputError, ModelError):  # It is still evidence, and can be prepared by hand.
        return [photo.recipe], []
    return found.recipes, found.notes


def proposed_for_impression(library: Library, content: bytes, name: str) -> Recipe:
    """With a test impression's ruler read and its one print outlined, where they can be."""
    from treadbase.matching.true_size.comparison import prepared_impression

    scan = Mark.decode(content, name=name)
    try:
        return prepared_impression(scan, library.matcher.finder).recipe
    except (InputError, ModelError):
        return scan.recipe
