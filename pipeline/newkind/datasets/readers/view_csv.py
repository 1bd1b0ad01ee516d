"""One view as a CSV file: a sample id and numbers on each row."""

import re
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

import numpy as np

from newkind.datasets.readers.label_files import LABEL_HEADINGS, NAME_HEADINGS
from newkind.errors import NewkindError
from newkind.storage.sheets import Row, heading, read_sheet

_NUMERIC = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_NOT_AN_ID = re.compile(r"|(grand )?totals?|sum|mean|average|-?\d*[.,]\d+(e[-+]?\d+)?", re.I)
_SCALE_WIDTH = 5  # in a narrower row, the numbers often rise by chance
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class View(NamedTuple):
    ids: list[str]
    values: np.ndarray  # (n, d)
    headings: list[str]  # (d,), or none


def read_view_csv(path: Path) -> View:
    rows, separator = read_sheet(path, _fit)
    header, rows = _header_and_data([Row(line, _trimmed(cells)) for line, cells in rows])
    for cell in header[1:]:
        if heading(cell) in (*LABEL_HEADINGS, "split", "group"):
            raise NewkindError(
                f"{path} has a column {cell!r}, which would be learnt from like any other. "
                "Move it to labels.csv, beside the ids; or rename it if it is a measurement."
            )
    if not rows:
        raise NewkindError(f"{path} holds no rows of numbers. Give each row an id, then numbers.")
    width = max(len(row.cells) for row in rows)
    decimal_comma = _has_decimal_commas(path, rows, separator)
    values = np.empty((len(rows), width - 1), np.float32)
    first_line: dict[str, int] = {}
    for i, (line, cells) in enumerate(rows):
        if _NOT_AN_ID.fullmatch(cells[0]):
            raise NewkindError(
                f"{path}, line {line}: {cells[0]!r} does not look like a sample id. "
                "Start each row with its id, and remove totals."
            )
        if first_line.setdefault(cells[0], line) != line:
            raise NewkindError(
                f"{path}, line {line}: the id {cells[0]!r} is also on line {first_line[cells[0]]}. "
                "The first column must name each sample once."
            )
        numbers = [*cells[1:], *[""] * (width - len(cells))]
        for column, cell in enumerate(numbers):
            try:
                number = cell.replace("\N{MINUS SIGN}", "-")
                values[i, column] = float(number.replace(",", ".") if decimal_comma else number)
            except ValueError:
                raise NewkindError(
                    f"{path}, line {line}, column {column + 2}: {cell!r} is not a number. "
                    "Fill in or drop missing values, and keep text to the first column."
                ) from None
    if not header and _starts_like_a_scale(values):
        raise NewkindError(
            f"{path}, line {rows[0].line} could be a sample, or a header of numbers. "
            "Give the file a header whose first cell is: id"
        )
    return View(list(first_line), values, [cell.casefold() for cell in header[1:]])


def _starts_like_a_scale(values: np.ndarray) -> bool:
    """Whether the first row alone rises throughout, as wavelengths or gene numbers do."""
    first, *others = np.diff(values).min(axis=1, initial=np.inf) > 0
    return values.shape[1] >= _SCALE_WIDTH and first and sum(others) < len(others) / 10


def _fit(rows: list[Row]) -> float:
    """How well a separator fits: it splits rows, and leaves no other separator in them."""
    # Splitting `a;1,5` at the comma also leaves a number, but keeps the real separator in a cell.
    return sum((len(cells) > 1) - bool(re.search("[;|]", "".join(cells))) / 2 for _, cells in rows)


def _is_numeric(cells: list[str]) -> bool:
    return all(_NUMERIC.fullmatch(cell) for cell in cells if cell)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(i for i, cell in enumerate(cells) if cell) + 1]


def _header_and_data(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The header, if there is one, and the rows below it and any title, each with its id first."""
    width = max(2, median_high([len(row.cells) for row in rows] or [0]))
    start = next((i for i, row in enumerate(rows) if len(row.cells) >= width), None)
    if start is None:
        return [], []
    first = rows[start].cells
    named = heading(first[0]) in ("", *NAME_HEADINGS)
    if not named and any(_NUMERIC.fullmatch(cell) for cell in first[1:]):
        return [], [row for row in rows if row.line >= rows[start].line or _is_short_data(row)]
    at = next((i for i, cell in enumerate(first) if heading(cell) in NAME_HEADINGS), 0)

    def id_first(cells: list[str]) -> list[str]:
        return [*cells[at : at + 1], *cells[:at], *cells[at + 1 :]]

    return id_first(first), [Row(n, id_first(cells)) for n, cells in rows[start:] if cells != first]


def _is_short_data(row: Row) -> bool:
    return len(row.cells) > 1 and _is_numeric(row.cells[1:])


def _has_decimal_commas(path: Path, rows: list[Row], separator: str) -> bool:
    numbers = [
        (line, c) for line, cells in rows for c in cells[1:] if "," in c and _is_numeric([c])
    ]
    if not numbers:
        return False
    points = any("." in cell for _, cells in rows for cell in cells[1:])
    # Spreadsheets separate with semicolons exactly where the comma is the decimal mark.
    if points or (separator != ";" and all(_THOUSANDS.fullmatch(cell) for _, cell in numbers)):
        line, cell = numbers[0]
        raise NewkindError(
            f"{path}, line {line}: the comma in {cell!r} could be a decimal mark or a thousands "
            "separator. Save the numbers without thousands separators and with one decimal mark."
        )
    return True
