"""Tables as spreadsheets save them, in; tables that are safe to open in one, out."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from charset_normalizer import from_bytes

from treadbase.errors import UsageError
from treadbase.files import write_atomically

MAX_TABLE_BYTES = 500 << 20
HEADER_WITHIN_ROWS = 50
csv.field_size_limit(1 << 24)  # Shops put whole web pages in a cell.


@dataclass(frozen=True)
class Row:
    number: int
    cells: dict[str, str]  # by column name; empty cells are left out


def column_name(text: str) -> str:
    """`Image Src`, `image_src` and `g:image-src` are one name."""
    return re.sub(r"[\W_]+", " ", text.strip().casefold().removeprefix("g:")).strip()


def read_table(path: Path, wanted: Sequence[str]) -> list[Row]:
    """The rows under the header, which is the fullest early row that names a `wanted` column."""
    headed = [
        (sum(map(bool, row)), -number, rows)
        for rows in _readings(path)
        for number, row in enumerate(rows[:HEADER_WITHIN_ROWS])
        if any(column_name(cell) in wanted for cell in row)
    ]
    if not headed:
        raise UsageError(f"{path}: no header row names a column such as '{wanted[0]}'")
    _, start, rows = max(headed, key=lambda reading: reading[:2])
    names = [column_name(cell) for cell in rows[-start]]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise UsageError(f"{path}: two columns are named '{twice[0]}'; rename one")

    table = []
    for number, row in enumerate(rows[1 - start :], 2 - start):
        if any(row[len(names) :]):
            raise UsageError(
                f"{path}: row {number} has more cells than the header; check its quotes"
            )
        cells = {name: cell for name, cell in zip(names, row, strict=False) if name and cell}
        if cells and row != rows[-start]:
            table.append(Row(number, cells))
    return table


def read_plain_rows(path: Path, fits: Callable[[list[str]], bool]) -> list[list[str]]:
    """The rows that `fits` accepts, of a table that needs no header."""
    readings = (
        [cells for row in rows if fits(cells := [*filter(None, row)])] for rows in _readings(path)
    )
    return max(readings, key=len, default=[])


def write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """UTF-8 CSV, with a quote before any text that a spreadsheet would run as a formula."""

    def inert(cell: object) -> object:
        risky = isinstance(cell, str) and cell.lstrip()[:1] in ("=", "+", "-", "@")
        return f"'{cell}" if risky else cell

    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([inert(cell) for cell in row] for row in [header, *rows])
    write_atomically(path, text.getvalue().encode("utf-8-sig"))


def _readings(path: Path) -> Iterator[list[list[str]]]:
    """Each way the file might be a table: one a sheet, or one a separator."""
    if not path.is_file():
        raise UsageError(f"{path}: no such table")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise UsageError(f"{path}: larger than {MAX_TABLE_BYTES >> 20} MB; split it")
    if zipfile.is_zipfile(path):
        yield from _sheets(path)
        return
    text = from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    ).best()
    if text is None or "\0" in str(text):
        raise UsageError(f"{path}: not a table; save it as XLSX or as UTF-8 CSV")
    if str(text).lstrip().startswith("{"):
        yield _json_lines(path, str(text))
        return
    for separator in ",;\t|":
        lines = csv.reader(
            io.StringIO(str(text), newline=None), delimiter=separator, skipinitialspace=True
        )
        rows = [[_text(cell) for cell in row] for row in lines]
        if len(rows) > 0 and rows[-1] and rows[-1][-1].count("\n") > 1 and str(text).count('"') % 2:
            raise UsageError(f"{path}: row {len(rows)} opens a quote that is never closed")
        yield rows


def _sheets(path: Path) -> list[list[list[str]]]:
    from openpyxl import load_workbook

    try:
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    except (KeyError, OSError, ValueError, zipfile.BadZipFile):
        raise UsageError(f"{path}: not an Excel workbook; save it as XLSX or CSV") from None
    return [[[_text(cell) for cell in row] for row in sheet.values] for sheet in book.worksheets]


def _json_lines(path: Path, text: str) -> list[list[str]]:
    records = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            record = json.loads(line) if line.strip() else {}
            records.append({column_name(name): value for name, value in record.items()})
        except (ValueError, AttributeError):
            raise UsageError(f"{path}: line {number} is not one JSON object") from None
    names = list(dict.fromkeys(name for record in records for name in record))
    return [names, *([_text(record.get(name)) for name in names] for record in records)]


def _text(cell: object) -> str:
    if isinstance(cell, list):
        return "\n".join(map(_text, cell))
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)  # The model 574, not 574.0.
    return "" if cell is None else str(cell).replace("\N{NO-BREAK SPACE}", " ").strip()
