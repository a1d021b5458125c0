"""How long work reports its progress, without knowing who watches."""

from collections.abc import Callable

# Called with the number done and the total.
Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    """The default: nobody watches."""
