"""Search a library, and answer in designs."""

from treadbase.library.searching.scope import Scope
from treadbase.library.searching.search import Search

__all__ = ["Scope", "Search"]
