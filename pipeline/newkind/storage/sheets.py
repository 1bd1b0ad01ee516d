"""CSV files and workbooks as people save them, and CSV that is safe for a spreadsheet to open."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import chardetng_py
import webencodings

from newkind.errors import NewkindError
from newkind.storage.atomic import replacing

SEPARATORS = "\t;,|"  # the first wins a tie
HEADER_WITHIN = 50  # rows
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")

# A spreadsheet runs a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?")
_DITTO = re.compile(r"""["”“„〃″]+|''|-+"-+|ditto""", re.I)
_SPREADSHEET_ERROR = re.compile(r"#(REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|SPILL!)")


class Row(NamedTuple):
    """A row's line number, counted from 1, and its cells as they were typed."""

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
    if name.isascii() and name.isprintable() and " " not in name:  # as most cells are
        return name
    visible = re.sub("[\0\u200b\ufeff]", "", name)
    return unicodedata.normalize("NFC", re.sub(r"[^\S\n]+", " ", visible).strip())


def clean(cell: str) -> str:
    """What a typed cell means: tidied, and without the apostrophe that `as_text` adds."""
    return from_text(tidy(cell))


def heading(cell: str) -> str:
    """A column name without its letter case and punctuation."""
    return re.sub(r"[\W_]", "", cell.casefold())


def read_sheet(path: Path, score: Callable[[list[Row]], float]) -> tuple[Iterator[Row], str]:
    """The non-empty rows of a CSV file or workbook, and the separator of their cells.

    `score` says how well some first rows fit what the caller expects. It picks the separator of a
    CSV file, and the sheet of a workbook, of which just one may score above 0.
    """
    if not path.is_file():
        raise NewkindError(f"The file {path} does not exist. Check the path.")
    if path.suffix.lower() in WORKBOOKS:
        return iter(_workbook_rows(path, score)), "\t"
    lines = _text(path).replace("\r\n", "\n").replace("\r", "\n").split("\n")
    first = [line[:10_000] for line in islice(filter(str.strip, lines), 4 * HEADER_WITHIN)]

    def fit(separator: str) -> float:
        rows = (Row(0, next(_reader([line], separator))) for line in first)
        return score(list(islice((row for row in rows if any(row.cells)), HEADER_WITHIN)))

    separator = max(SEPARATORS, key=fit)
    return _rows(path, lines, separator), separator


def _text(path: Path) -> str:
    """Decoded as Firefox would: Excel's plain CSV does not name its code page."""
    data = path.read_bytes()
    return webencodings.decode(data, chardetng_py.detect(data, allow_utf8=True))[0]


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(path: Path, lines: list[str], separator: str) -> Iterator[Row]:
    at = 0
    while at < len(lines):
        if '"' in lines[at]:
            cells, length = _quoted_row(path, lines, at, separator)
        else:
            cells, length = lines[at].split(separator), 1
        if any(map(tidy, cells)) and not cells[0].startswith("```"):  # as pasted from a chat
            yield Row(at + 1, cells)
        at += length


def _quoted_row(path: Path, lines: list[str], at: int, separator: str) -> tuple[list[str], int]:
    """The cells of the row that starts at `lines[at]`, and the number of lines that it takes.

    A quote that stays open at the end of a line may start a note of several lines. It may also be
    a slip or a ditto mark, which must not swallow the rows below.
    """
    try:
        *closed, last = next(_reader([lines[at]], separator))
    except csv.Error as error:
        raise NewkindError(f"{path} is not a CSV file ({error}). Save it as CSV UTF-8.") from error
    if not last.endswith("\n"):
        return [*closed, last], 1
    alone = [*closed, *f'"{last[:-1]}'.split(separator)]
    reader = _reader((lines[i] for i in range(at, len(lines))), separator, strict=True)
    try:
        cells = next(reader)
    except csv.Error:  # it is never properly closed
        return alone, 1
    below = [line.split(separator) for line in lines[at + 1 : at + reader.line_num] if line]
    if any(len(other) > 1 and _names_alike(alone, other) for other in below):
        return alone, 1
    if len(alone) > 2 and len(cells) == len(alone) and all(len(o) == len(alone) for o in below):
        raise NewkindError(
            f"{path}, line {at + 1}: a double quote is not closed on its line, so the next could "
            "be a row or the rest of a note. Remove the quote, or put the note on one line."
        )
    return cells, reader.line_num


def _names_alike(row: list[str], other: list[str]) -> bool:
    """Whether some column holds file names in both rows, or ids that differ only in digits."""

    def shape(cell: str) -> str | None:
        if re.search(r"\w\.[a-z]\w{1,3}$", cell, re.I):
            return "file"
        return re.sub(r"\d+", "0", cell) if re.search(r"\d", cell) else None

    shapes = (
        (shape(a.strip(' "')), shape(b.strip(' "'))) for a, b in zip(row, other, strict=False)
    )
    return any(a and a == b for a, b in shapes)


def _workbook_rows(path: Path, score: Callable[[list[Row]], float]) -> list[Row]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with CalamineWorkbook.from_path(path) as book:
            shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            merged = path.suffix.lower() != ".ods"  # whose merged cells cannot be read
            sheets = {
                name: _sheet_rows(book.get_sheet_by_name(name, load_merged_cells=merged))
                for name in shown
            }
    except CalamineError as error:
        raise NewkindError(
            f"{path} cannot be read as a workbook ({error}). Save it again as .xlsx or CSV UTF-8, "
            "without a password."
        ) from error
    fitting = [name for name, rows in sheets.items() if score(rows[:HEADER_WITHIN]) > 0]
    if len(fitting) > 1:
        raise NewkindError(
            f"{path} has such a table on the sheets {fitting[0]!r} and {fitting[1]!r}. "
            "Put all the rows on one sheet, and delete or hide the others."
        )
    return sheets[fitting[0]] if fitting else []


def _sheet_rows(sheet: Any) -> list[Row]:
    def text(value: object) -> str:  # a workbook stores every number as a float
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    grid = [list(map(text, row)) for row in sheet.to_python(skip_empty_area=False)]
    # A cell that is merged down a column speaks for all its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return [Row(line, cells) for line, cells in enumerate(grid, 1) if any(map(tidy, cells))]


@dataclass(frozen=True)
class Columns:
    """The rows below a header, to be read one column at a time."""

    path: Path
    headings: list[str]
    rows: list[Row]

    def first(self, spellings: Iterable[str]) -> str | None:
        """The first of these headings that the file has."""
        return next((spelling for spelling in spellings if spelling in self.headings), None)

    def column(self, name: str | None) -> list[str]:
        """The cells under a heading; all empty for None."""
        if name is None:
            return [""] * len(self.rows)
        if self.headings.count(name) > 1:
            raise NewkindError(f"{self.path} has two columns named {name!r}. Remove one.")
        at = self.headings.index(name)
        cells = [clean(row.cells[at]) if at < len(row.cells) else "" for row in self.rows]
        for cell in dict.fromkeys(cells):
            if fault := cell_fault(cell):
                line = self.rows[cells.index(cell)].line
                raise NewkindError(f"{self.path}, line {line}, under {name!r}: {fault}")
        return cells


def cell_fault(cell: str) -> str | None:
    """Why a cell cannot be taken as a value, if it cannot."""
    if _DITTO.fullmatch(cell):
        return f"{cell} is a ditto mark. Write the value out."
    if _SPREADSHEET_ERROR.fullmatch(cell):
        return f"{cell} is a spreadsheet's error. Mend the formula, and save the file again."
    if "\n" in cell:
        return "a value spans several lines. Put it on one, or close its double quote."
    if cell.startswith('"') and cell.count('"') == 1:
        return f"{cell} opens a double quote. Close or remove it."
    return None


def read_headed(path: Path, required: Mapping[str, Sequence[str]]) -> Columns:
    """A table whose header holds one spelling of each required column.

    Titles above the header, and repeats of the header, are passed over.
    """

    def is_header(row: Row) -> bool:
        headings = set(map(heading, row.cells))
        return all(headings.intersection(spellings) for spellings in required.values())

    rows, separator = read_sheet(path, lambda rows: any(map(is_header, rows)))
    header = next(filter(is_header, islice(rows, HEADER_WITHIN)), None)
    if header is None:
        raise NewkindError(
            f"{path} has no header row with the columns {' and '.join(required)}. "
            f"Give it the first line: {','.join(required)}"
        )
    headings, below = [heading(cell) for cell in header.cells], []
    for row in rows:
        if any(map(tidy, row.cells[len(headings) :])):
            raise NewkindError(
                f"{path}, line {row.line} has more cells than the header. "
                f"Put double quotes around any value that holds {separator!r}."
            )
        if separator in row.cells and len(row.cells) < len(headings):
            raise NewkindError(f"{path}, line {row.line} has ditto marks. Write the values out.")
        if not all(heading(a) == b for a, b in zip(row.cells, headings, strict=False)):
            below.append(row)
    return Columns(path, headings, below)


def read_columns(
    path: Path, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]]
) -> list[tuple[int, dict[str, str]]]:
    """Each row's line number and its wanted cells. Columns map to their spellings, best first."""
    table = read_headed(path, required)
    wanted = {**required, **optional}
    columns = [table.column(table.first(spellings)) for spellings in wanted.values()]
    return [
        (row.line, dict(zip(wanted, cells, strict=True)))
        for row, *cells in zip(table.rows, *columns, strict=True)
    ]
