"""CSV files, as spreadsheets save them and safe for a spreadsheet to open."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from newkind.errors import NewkindError
from newkind.storage.atomic import replacing

SEPARATORS = "\t;,|"  # the first wins a tie
HEADER_WITHIN = 50  # rows

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")


class Row(NamedTuple):
    line: int
    cells: list[str]


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write UTF-8 with the byte order mark that Excel needs, where any cell needs it."""
    text = io.StringIO()
    plain = csv.writer(text, lineterminator="\n")
    quoted = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in chain([header], rows):
        cells = [as_text(cell) for cell in row]
        # Readers end a row at a bare carriage return, which this writer would not quote.
        (quoted if "\r" in "".join(cells) else plain).writerow(cells)
    content = text.getvalue()
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig"))


def as_text(value: object) -> str:
    cell = "" if value is None else str(value)
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def tidy(name: str) -> str:
    """A name with plain, single, inner spaces, and accents as one character, unlike macOS's."""
    visible = re.sub("[\0\u200b\ufeff]", "", name)
    return unicodedata.normalize("NFC", re.sub(r"[^\S\n]+", " ", visible).strip())


def read_sheet(path: Path, score: Callable[[list[Row]], float]) -> tuple[list[Row], str]:
    """The non-empty rows, split by the separator whose first rows `score` highest, and that one."""
    from ftfy import guess_bytes

    if not path.is_file():
        raise NewkindError(f"The file {path} does not exist. Check the path.")
    text = guess_bytes(path.read_bytes())[0].removeprefix("\ufeff")
    try:
        separator = max(
            SEPARATORS, key=lambda s: score(list(islice(_rows(text, s), HEADER_WITHIN)))
        )
        return list(_rows(text, separator)), separator
    except csv.Error as error:
        raise NewkindError(f"{path} is not a CSV file ({error}). Save it as CSV UTF-8.") from error


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        cells = [from_text(tidy(cell)) for cell in cells]
        if any(cells):
            yield Row(reader.line_num, cells)


def heading(cell: str) -> str:
    """A column name without its letter case and punctuation."""
    return re.sub(r"[\W_]", "", cell.casefold())


def read_columns(
    path: Path, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]]
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its wanted cells. Columns map to their spellings, best first.

    Titles above the header, repeats of the header and other columns are passed over.
    """

    def is_header(row: Row) -> bool:
        headings = set(map(heading, row.cells))
        return all(headings.intersection(spellings) for spellings in required.values())

    rows, separator = read_sheet(path, lambda rows: any(map(is_header, rows)))
    header = next(filter(is_header, rows[:HEADER_WITHIN]), None)
    if header is None:
        raise NewkindError(
            f"{path} has no header row with the columns {' and '.join(required)}. "
            f"Save it as CSV with the first line: {','.join(required)}"
        )
    headings = [heading(cell) for cell in header.cells]
    found = {}
    for name, spellings in {**required, **optional}.items():
        if spelling := next((s for s in spellings if s in headings), None):
            if headings.count(spelling) > 1:
                raise NewkindError(f"{path} has two columns named {spelling!r}. Remove one.")
            found[name] = headings.index(spelling)

    table = []
    for line, cells in rows:
        if line <= header.line or cells == header.cells:
            continue
        if any(cells[len(headings) :]):
            raise NewkindError(
                f"{path}, line {line} has more cells than the header. "
                f"Put double quotes around any value that holds {separator!r}."
            )
        if any("\n" in cells[i] for i in found.values() if i < len(cells)):
            raise NewkindError(
                f"{path}, line {line}: a value spans several lines. Close its double quote."
            )
        values = {name: cells[i] for name, i in found.items() if i < len(cells)}
        table.append((line, dict.fromkeys([*required, *optional], "") | values))
    return table
