"""One view as a CSV file: a sample id and numbers on each row."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import numpy as np

from newkind.datasets.vocabulary import GROUP_WORDS, NAME_WORDS, mentions_label
from newkind.errors import NewkindError
from newkind.storage.sheets import HEADER_WITHIN, Row, clean, heading, read_sheet, tidy

_NUMERIC = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_NOT_AN_ID = re.compile(r"|(grand )?totals?|sum|mean|average|-?\d*[.,]\d+(e[-+]?\d+)?", re.I)
_SCALE_WIDTH = 5  # in a narrower row, the numbers often rise by chance
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_ROW_NUMBERS = ("", "index", "unnamed0")  # as pandas and R write them


class View(NamedTuple):
    """The content of one view's file."""

    ids: list[str]
    values: np.ndarray  # (n, d)
    headings: list[str]  # (d,), or none


def read_view_csv(path: Path) -> View:
    """Read a view, refusing what is not a measurement: labels, totals, gaps and text."""
    rows, separator = read_sheet(path, _fit)
    header, rows = _header_and_data(rows)
    numbers = _Numbers(path, header)
    vectors, first_line = [], dict[str, int]()
    for line, cells in rows:
        name = clean(cells[0])
        if _NOT_AN_ID.fullmatch(name):
            raise NewkindError(
                f"{path}, line {line}: {name!r} does not look like a sample id. "
                "Start each row with its id, and remove totals."
            )
        if first_line.setdefault(name, line) != line:
            raise NewkindError(
                f"{path}, line {line}: the id {name!r} is also on line {first_line[name]}. "
                "The first column must name each sample once."
            )
        vectors.append(numbers.read(line, cells[1:]))
    if not vectors:
        raise NewkindError(f"{path} holds no rows of numbers. Give each row an id, then numbers.")
    numbers.check_commas(separator)
    lines, width = list(first_line.values()), max(1, len(header) - 1, *map(len, vectors))
    for line, vector in zip(lines, vectors, strict=True):
        if len(vector) < width:
            raise numbers.refusal(line, len(vector), "")
    values = np.stack(vectors)
    for row, column in np.argwhere(~np.isfinite(values))[:1]:
        raise numbers.refusal(lines[row], column, str(values[row, column]))
    if not header and _starts_like_a_scale(values):
        raise NewkindError(
            f"{path}, line {lines[0]} could be a sample, or a header of numbers. "
            "Give the file a header whose first cell is: id"
        )
    if len(header) == width and header[0] and heading(header[0]) not in NAME_WORDS:
        header = ["", *header]  # R gives the column of ids no heading
    _check_measurements(path, header[1:], values)
    return View(list(first_line), values, [cell.casefold() for cell in header[1:]])


def view_ids(path: Path) -> list[str]:
    """The ids of a file that is mostly numbers, however faulty it is as a view; else none."""
    _, rows = _header_and_data(read_sheet(path, _fit)[0])
    first = list(islice(rows, HEADER_WITHIN))
    numeric = [_is_numeric([cell]) for _, cells in first for cell in cells[1:10]]
    return (
        [clean(cells[0]) for _, cells in chain(first, rows)] if np.mean(numeric or 0) >= 0.5 else []
    )


class _Numbers:
    """Reads rows of numbers, and notes their commas, which only the whole file can explain."""

    def __init__(self, path: Path, header: list[str]) -> None:
        self._path, self._header = path, header
        self._comma: tuple[int, str] | None = None  # the first, with its line
        self._points, self._only_thousands = False, True

    def read(self, line: int, cells: list[str]) -> np.ndarray:
        text = "\0".join(cells)
        self._points |= "." in text
        plain = text.replace(",", ".").split("\0") if "," in text else cells
        try:
            vector = np.fromiter(map(float, plain), np.float32, len(plain))
        except ValueError:
            vector = np.array([self._typed(line, *cell) for cell in enumerate(cells)], np.float32)
        if "," in text and self._only_thousands:
            commas = [cell.strip() for cell in cells if "," in cell]
            self._comma = self._comma or (line, commas[0])
            self._only_thousands = all(map(_THOUSANDS.fullmatch, commas))
        return vector

    def _typed(self, line: int, column: int, cell: str) -> float:
        try:
            return float(clean(cell).replace("\N{MINUS SIGN}", "-").replace(",", "."))
        except ValueError:
            raise self.refusal(line, column, clean(cell)) from None

    def refusal(self, line: int, column: int, cell: str) -> NewkindError:
        name = self._header[column + 1] if column + 1 < len(self._header) else ""
        if _is_annotation(name):
            return _not_a_measurement(self._path, name)
        return NewkindError(
            f"{self._path}, line {line}, column {column + 2}: {cell!r} is not a number. Fill in "
            "or drop missing values, leave out units and thousands separators, and keep text to "
            "the first column."
        )

    def check_commas(self, separator: str) -> None:
        # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
        if self._comma and (self._points or (separator != ";" and self._only_thousands)):
            line, cell = self._comma
            raise NewkindError(
                f"{self._path}, line {line}: the comma in {cell!r} could be a decimal mark or a "
                "thousands separator. Save the numbers without thousands separators and with one "
                "decimal mark."
            )


def _is_annotation(name: str) -> bool:
    return mentions_label(name) or heading(name) in ("split", *GROUP_WORDS)


def _check_measurements(path: Path, headings: list[str], values: np.ndarray) -> None:
    """Refuse whole numbers under a heading for labels, splits or groups."""
    for name, column in zip(headings, values.T, strict=False):
        if _is_annotation(name) and (column == column.round()).all():
            is_coordinate = heading(name) == "y" and "x" in map(heading, headings)
            if not (is_coordinate and len(set(column)) > len(column) / 2):
                raise _not_a_measurement(path, name)


def _not_a_measurement(path: Path, name: str) -> NewkindError:
    return NewkindError(
        f"{path} has a column {name!r}, which would be learnt from like any other. "
        "Move it to labels.csv, beside the ids; or rename it if it is a measurement."
    )


def _starts_like_a_scale(values: np.ndarray) -> bool:
    """Whether the first row alone rises throughout, as wavelengths or gene numbers do."""
    first, *others = np.diff(values).min(axis=1, initial=np.inf) > 0
    return values.shape[1] >= _SCALE_WIDTH and first and sum(others) < len(others) / 10


def _fit(rows: list[Row]) -> float:
    """How well a separator fits: it splits rows, and leaves no other separator in them."""
    # Splitting `a;1,5` at the comma also leaves a number, but keeps the real separator in a cell.
    return sum((len(cells) > 1) - bool(re.search("[;|]", "".join(cells))) / 2 for _, cells in rows)


def _is_numeric(cells: list[str]) -> bool:
    return all(_NUMERIC.fullmatch(cell) for cell in map(clean, cells) if cell)


def _trimmed(row: Row) -> Row:
    while not tidy(row.cells[-1]):
        row.cells.pop()
    return row


def _header_and_data(rows: Iterator[Row]) -> tuple[list[str], Iterator[Row]]:
    """The header, if there is one, and the rows below it and any title, each with its id first."""
    rows = map(_trimmed, rows)
    top = list(islice(rows, HEADER_WITHIN))
    width = max(2, median_high([len(row.cells) for row in top] or [0]))
    start = next((i for i, row in enumerate(top) if len(row.cells) >= width), None)
    if start is None:
        return [], iter([])
    first = [clean(cell) for cell in top[start].cells]
    named = heading(first[0]) in ("", *NAME_WORDS)
    if not named and any(_NUMERIC.fullmatch(cell) for cell in first[1:]):
        above = top[start - 1].cells if start else []
        is_header = len(above) == len(first) - 1 > 1 and not _is_numeric(above[1:])
        short = [row for row in top[:start] if len(row.cells) > 1 and _is_numeric(row.cells[1:])]
        return list(map(clean, above)) if is_header else [], chain(short, top[start:], rows)
    at = next((i for i, cell in enumerate(first) if heading(cell) in NAME_WORDS), 0)
    # Beside a column of ids, row numbers are no measurement, and in a sorted file they leak.
    skip = 1 if at and heading(first[0]) in _ROW_NUMBERS else 0

    def id_first(cells: list[str]) -> list[str]:
        return [*cells[at : at + 1], *cells[skip:at], *cells[at + 1 :]] or [""]

    def repeats_header(cells: list[str]) -> bool:
        return clean(cells[0]) == first[0] and list(map(clean, cells)) == first

    below = (row for row in chain(top[start:], rows) if not repeats_header(row.cells))
    return id_first(first), (Row(line, id_first(cells)) for line, cells in below)
