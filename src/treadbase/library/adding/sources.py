"""What `add` was pointed at: files, folders, and a catalogue's rows and URLs."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from treadbase.errors import InputError, UsageError
from treadbase.formats.downloads import Downloader
from treadbase.formats.tables import TABLE_SUFFIXES, TableError
from treadbase.library.adding.catalogue import Catalogue, Entry
from treadbase.library.adding.incoming import Incoming
from treadbase.library.adding.pairing import Pairing
from treadbase.library.records import Details, Kind, Offer, Outcome
from treadbase.library.store import Store
from treadbase.system.files import (
    PICTURE_SUFFIXES,
    find_files,
    find_pictures,
    is_hidden,
    read_file,
    sha256_of,
    shown_name,
)

MOST_NAMED = 5
LOOSE_FILES = "uploaded files"  # the source of those that were sent without a folder
NO_PICTURE = "its name is not that of a picture"
NO_ROW = "no row of the catalogue names it"
FETCHING_ADVICE = "--download fetches it"
ONLY_ADDRESSES = "add --download to fetch the catalogue's"
DEPTH_ENDING = "_depth"  # `predict` gives a depth map's name this


@dataclass(frozen=True)
class Request:
    """What to add. The catalogue may be a folder of tables."""

    paths: Sequence[Path] = ()
    kind: Kind = "photo"
    catalogue: Path | None = None
    download: bool = False
    depth: Path | None = None  # a folder of depth maps, which stand in for the model's
    # Where each file of an upload lies, by its path as it was sent. Its tables are its catalogue.
    uploaded: Mapping[str, Path | None] | None = None


@dataclass(frozen=True)
class _Held:
    """A picture that the library has, which a catalogue on its own may name."""

    sha256: str
    kind: Kind


class _Found(NamedTuple):
    """Pictures and tables, each with the name of its source, and what is neither."""

    files: dict[Path, str]
    tables: dict[Path, str]
    unused: list[Outcome]


@dataclass
class Pictures:
    """The files, and then the URLs to download, which are read from the catalogue as needed."""

    store: Store
    request: Request
    files: dict[Path, str]  # each with the name of its source
    held: dict[Path, _Held]
    catalogue: Catalogue
    pairing: Pairing
    unused: list[Outcome]  # files that are neither pictures nor usable tables
    downloads: int = field(init=False)

    def __post_init__(self) -> None:
        self.downloads = sum(1 for _ in self._remote())

    def __len__(self) -> int:
        return len(self.files) + len(self.held) + self.downloads

    def __iter__(self) -> Iterator[Incoming]:
        kind, maps = self.request.kind, self._depth_maps()
        uploaded = {Path(path): stored for path, stored in (self.request.uploaded or {}).items()}
        for file, origin in self.files.items():
            details = self.pairing.details(file)
            yield Incoming(
                shown_name(file),
                file.as_posix() if uploaded else str(file),
                partial(read_file, uploaded.get(file) or file),
                kind,
                details or Details(),
                origin=origin,
                depth=partial(_depth_map, maps, file) if maps else None,
                remark=NO_ROW if self.catalogue.tables and not details else "",
                is_uploaded=bool(uploaded),
            )
        for file, held in self.held.items():
            read = partial(self.store.original, held.sha256)
            details = self.pairing.details(file) or Details()
            yield Incoming(file.name, file.name, read, held.kind, details, is_stored=True)
        downloader = Downloader()
        for entry in self._remote():
            url, read = entry.picture, partial(downloader.fetch, entry.picture)
            yield Incoming(entry.parts[-1] or url, url, read, kind, entry.details, url=url)

    def notes(self) -> list[str]:
        """On the files that no row names, however many they are."""
        names = [shown_name(file) for file in self.files if not self.pairing.details(file)]
        if len(names) > MOST_NAMED and self.catalogue.tables:
            more = len(names) - MOST_NAMED
            return [f"{', '.join(names[:MOST_NAMED])} and {more} more have no row"]
        return [f"{name} has no row" for name in names if self.catalogue.tables]

    def left_out(self) -> Iterator[Outcome]:
        """The files and the rows that give no picture, each with the reason."""
        yield from self.unused
        for places, file in self.pairing.disagreements():
            reason = f"they disagree about {shown_name(file)}, so neither was used"
            yield Outcome(f"rows {' and '.join(places)}", "left out", reason)
        for entry in self.catalogue:
            is_remote = self._is_remote(entry)
            if not (is_remote and self.request.download) and (fault := self._fault(entry)):
                offer = Offer([entry.picture], entry.details, self.request.kind)
                product = entry.details.product if entry.picture else ""
                where = f"row {entry.place}"
                yield Outcome(where, "left out", fault, product, offer=offer if is_remote else None)

    def _remote(self) -> Iterator[Entry]:
        seen: set[int] = set()  # Hashes take less room than millions of URLs do.
        for entry in self.catalogue if self.request.download else ():
            if self._is_remote(entry) and hash(entry.picture) not in seen:
                seen.add(hash(entry.picture))
                yield entry

    def _is_remote(self, entry: Entry) -> bool:
        return entry.is_url and bool(entry.parts) and not self._files_for(entry)

    def _files_for(self, entry: Entry) -> int:
        return self.pairing.files_for(entry) if self.files or not entry.is_url else 0

    def _fault(self, entry: Entry) -> str:
        """What is wrong with the entry; empty if nothing is."""
        if not entry.picture:
            return "it names no picture"
        if (count := self._files_for(entry)) == 1:
            return ""
        if count > 1:
            cure = "add its folder" if self.files else "give the pictures with the catalogue"
            return f"{entry.picture} fits {count} files; {cure}"
        if not entry.parts:
            return f"{entry.picture} is not a valid web address"
        cure = f"; {FETCHING_ADVICE}" if entry.is_url else ""
        return f"{entry.picture} is not among the pictures{cure}"

    def _depth_maps(self) -> Pairing | None:
        """Each map names its photo as a catalogue's row would, and its path is that row's model."""
        if not self.request.depth:
            return None
        entries = [
            Entry(
                str(path.with_suffix("")).removesuffix(DEPTH_ENDING),
                path.name,
                Details(model=str(path)),
            )
            for path in find_pictures([self.request.depth])
        ]
        return Pairing(entries, [*self.files])


def gather(store: Store, request: Request) -> Pictures:
    """The pictures to take in. With no files, a catalogue's rows name those of the library."""
    if request.depth and not request.depth.is_dir():
        raise UsageError(f"{request.depth}: no folder of depth maps is there")
    if request.depth and (request.kind == "print" or request.download):
        raise UsageError("depth maps go with photos that are files, not with prints or downloads")
    if request.uploaded is None:
        files, tables, unused = _on_disk(store, request)
    else:
        files, tables, unused = _in_upload(store, request.uploaded)
    catalogue = Catalogue([*tables], tables)
    if files or not tables:
        pairing, held = Pairing(catalogue, [*files]), {}
    else:
        # Each lies in a folder of its own, since names may repeat. A URL's last part says too
        # little to tell that it is one of them.
        held = {Path(sha256, file): _Held(sha256, kind) for sha256, file, kind in store.files()}
        pairing = Pairing((entry for entry in catalogue if not entry.is_url), [*held])
        held = {file: held[file] for file in held if pairing.details(file)}
    found = Pictures(store, request, files, held, catalogue, pairing, unused)
    if not len(found):
        raise UsageError(f"no pictures were found; {_cure(found)}")
    return found


def top_folder(path: str) -> str:
    """The dropped folder that an uploaded file was in."""
    return path.partition("/")[0] if "/" in path else LOOSE_FILES


def _on_disk(store: Store, request: Request) -> _Found:
    unused: dict[Path, Outcome] = {}
    tables = [*_tables_at(request.catalogue, unused)] if request.catalogue else []
    used = {table.resolve() for table in tables}
    files: dict[Path, str] = {}
    for path in request.paths:
        pictures = []
        for file in _files_at(path, store, request.depth):
            if file == path or file.suffix.lower() in PICTURE_SUFFIXES:
                pictures.append(file)
            elif file.resolve() not in used:
                unused.setdefault(file.resolve(), _no_picture(file, request.kind))
        if pictures:
            origin = _source_name(store, (path if path.is_dir() else path.parent).resolve())
            files |= {file: origin for file in pictures if file not in files}
    named = {table: _source_name(store, table.resolve(), sha256_of(table)) for table in tables}
    return _Found(files, named, [*unused.values()])


def _in_upload(store: Store, uploaded: Mapping[str, Path | None]) -> _Found:
    found, origin = _Found({}, {}, []), cache(partial(_source_name, store))
    for path in sorted(uploaded, key=lambda path: path.split("/")):
        file, stored = Path(path), uploaded[path]
        if any(map(is_hidden, file.parts)):
            continue
        if stored and file.suffix.lower() in PICTURE_SUFFIXES:
            found.files[file] = origin(Path(top_folder(path)))
        elif fault := _fault_as_table(file, stored):
            found.unused.append(Outcome(path, "left out", fault))
        elif stored:
            # With no folder to tell two of one name apart, only its content can.
            content = sha256_of(stored)
            found.tables[stored] = _source_name(store, file, content, "/" not in path)
    return found


def _cure(nothing: Pictures) -> str:
    if any(entry.is_url for entry in nothing.catalogue):
        return ONLY_ADDRESSES
    if nothing.catalogue.tables:
        return "the catalogue names none that the library has, so give them with it"
    unused = [f"{Path(file.where).name}: {file.reason}" for file in nothing.unused[:3]]
    return "; ".join(unused) or "name files or folders"


def _files_at(path: Path, store: Store, depth: Path | None) -> Iterator[Path]:
    """Without a library's or the depth maps' folder, if that lies inside this one."""
    inner = {folder.resolve() for folder in (store.path, depth) if folder}
    inner -= {path.resolve(), *path.resolve().parents}
    for file in find_files([path]):
        is_depth_map = depth and file.stem.endswith(DEPTH_ENDING)
        if inner.isdisjoint(file.resolve().parents) and not is_depth_map:
            yield file


def _no_picture(file: Path, kind: Kind) -> Outcome:
    if file.suffix.lower() in TABLE_SUFFIXES:
        return Outcome(str(file), "left out", "it was not given as the catalogue")
    offer = Offer([str(file.absolute())], kind=kind)
    return Outcome(str(file), "left out", NO_PICTURE, offer=offer)


def _tables_at(path: Path, unused: dict[Path, Outcome]) -> Iterator[Path]:
    """In a folder, a table that cannot be read is only `unused`."""
    if not path.is_dir():
        deque(Catalogue([path]), maxlen=0)
        yield path
        return
    for table in find_files([path], TABLE_SUFFIXES):
        if fault := _fault_as_table(table, table):
            unused[table.resolve()] = Outcome(str(table), "left out", fault)
        else:
            yield table


def _fault_as_table(file: Path, stored: Path | None) -> str:
    """Why a folder's file is no catalogue. Empty if it is one."""
    try:
        if file.name.startswith("~$"):
            raise TableError(file, "Excel leaves it beside a workbook that is open")
        if not stored or file.suffix.lower() not in TABLE_SUFFIXES:
            return NO_PICTURE
        if not sum(1 for _ in Catalogue([stored])):
            raise TableError(file, "it has no rows under its header")
    except TableError as error:
        return f"it was not used as a catalogue: {error.cause}"
    return ""


def _source_name(
    store: Store, path: Path, content: str | None = None, is_loose: bool = False
) -> str:
    """Its own name, with as many of its folders as tell it from the library's other sources."""
    parts = [shown_name(Path(part)) for part in path.parts]
    names = ["/".join(parts[start:]) for start in reversed(range(len(parts)))]
    with store.changing() as transaction:
        return transaction.name_origin(names, content, str(content) if is_loose else names[-1])


def _depth_map(maps: Pairing, photo: Path) -> bytes:
    if not (details := maps.details(photo)):
        raise InputError("there is no depth map of its name, or that name is not its alone")
    return read_file(Path(details.model))
