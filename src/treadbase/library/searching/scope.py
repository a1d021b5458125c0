"""One reading of a library, which serves any number of searches, in any threads."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TYPE_CHECKING

from treadbase import __version__
from treadbase.errors import UsageError
from treadbase.library import upkeep
from treadbase.library.derived_files import VerifiedIndex
from treadbase.library.records import Searchable
from treadbase.library.results import SearchResult
from treadbase.library.searching.decoys import kept_decoys
from treadbase.library.searching.search import Search
from treadbase.library.store import Store
from treadbase.marks.mark import Mark
from treadbase.matching.gallery import Gallery
from treadbase.matching.matcher import Matcher
from treadbase.system.progress import Progress, silent

if TYPE_CHECKING:
    from treadbase.system.cluster import Cluster


@dataclass(frozen=True)
class Scope:
    """The references that are searched."""

    store: Store
    matcher: Matcher
    filters: Mapping[str, str]
    cluster: "Cluster | None"
    held: Searchable
    gallery: Gallery
    versions: dict[str, str]
    left_out: list[str]  # notes on what could not be made fit to search

    @classmethod
    def of(
        cls,
        store: Store,
        filters: Mapping[str, str],
        cluster: "Cluster | None" = None,
        progress: Progress = silent,
    ) -> "Scope":
        """The library as it is now, less what does not pass the filters."""
        left_out = upkeep.refresh(store, progress)
        held = store.searchable(filters)
        if not len(held.ids):
            raise UsageError(f"{store.path}: the library is empty; add references first")
        if not held.allowed.any():
            raise UsageError("no reference passes the filter; `treadbase list` shows what there is")
        kinds = held.is_photo.astype(int)
        decoys = cache(partial(kept_decoys, store))
        gallery = Gallery(VerifiedIndex(store), held.slots, kinds, held.feet, kept_decoys=decoys)
        if cluster:
            from treadbase.library.searching.shards import Shards

            gallery = replace(gallery, remote=Shards(cluster, store, held.slots).scan)
        models = store.models
        versions = {
            "software": f"Treadbase {__version__}",
            "models": models.maker("photo"),
            "weights": models.describe(),
            "library": store.version,
        }
        return cls(store, store.matcher, filters, cluster, held, gallery, versions, left_out)

    def read_again(self, progress: Progress = silent) -> "Scope":
        """The same filters, once whatever has decayed is rebuilt."""
        fresh = Scope.of(self.store, self.filters, self.cluster, progress)
        return replace(fresh, matcher=self.matcher)

    def searched_by(self, matcher: Matcher) -> "Scope":
        """The same references, with other weights for the mark."""
        if not matcher.describes_like(self.matcher):
            raise UsageError(f"{self.store.path}: it was indexed with other projections")
        return replace(self, matcher=matcher)

    def search(
        self, pictures: Sequence[Mark], top: int = 20, progress: Progress = silent
    ) -> SearchResult:
        """Candidates for one picture, or for several pictures of one shoe's marks."""
        return Search(self, pictures, progress).result(top)


@contextmanager
def opened(
    store: Store, filters: Mapping[str, str], scheduler: str | None, progress: Progress
) -> Iterator[Scope]:
    """With a Dask `scheduler`, the scans run on its workers."""
    if not scheduler:
        yield Scope.of(store, filters, None, progress)
        return
    from treadbase.system.cluster import Cluster

    with closing(Cluster(scheduler)) as cluster:
        yield Scope.of(store, filters, cluster, progress)
