"""One view as a CSV file: a sample id and then numbers on each row."""

import re
from pathlib import Path
from statistics import median_high

import numpy as np

from newkind.datasets.label_csv import NAME_HEADINGS
from newkind.errors import NewkindError
from newkind.storage.sheets import Row, heading, read_sheet

_NUMERIC = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_view_csv(path: Path) -> tuple[list[str], np.ndarray]:
    """The sample ids and their (n, d) values."""
    rows, separator = read_sheet(path, _fit)
    rows = _data_rows([Row(line, _trimmed(cells)) for line, cells in rows])
    if not rows:
        raise NewkindError(f"{path} holds no rows of numbers. Give each row an id, then numbers.")
    width = max(len(row.cells) for row in rows)
    decimal_comma = _has_decimal_commas(path, rows, separator)
    values = np.empty((len(rows), width - 1), np.float32)
    first_line: dict[str, int] = {}
    for i, (line, cells) in enumerate(rows):
        if first_line.setdefault(cells[0], line) != line:
            raise NewkindError(
                f"{path}, line {line}: the id {cells[0]!r} is also on line {first_line[cells[0]]}. "
                "The first column must name each sample once."
            )
        numbers = [*cells[1:], *[""] * (width - len(cells))]
        for column, cell in enumerate(numbers):
            try:
                values[i, column] = float(cell.replace(",", ".") if decimal_comma else cell)
            except ValueError:
                raise NewkindError(
                    f"{path}, line {line}, column {column + 2}: {cell!r} is not a number. "
                    "Fill in or drop missing values, and keep text to the first column."
                ) from None
    return list(first_line), values


def _fit(rows: list[Row]) -> float:
    """How well a separator fits: it leaves nothing but numbers after the id."""
    numeric = [len(cells) > 1 and _is_numeric(cells[1:]) for _, cells in rows]
    # Splitting `a;1,5` at the comma also leaves a number, but puts the real separator in the id.
    return sum(numeric) - sum(bool(re.search(r"[;\t|]", cells[0])) for _, cells in rows) / 2


def _is_numeric(cells: list[str]) -> bool:
    return all(_NUMERIC.fullmatch(cell) for cell in cells if cell)


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(i for i, cell in enumerate(cells) if cell) + 1]


def _data_rows(rows: list[Row]) -> list[Row]:
    """The rows below the title and the header, if there are any."""
    if not rows:
        return []
    width = max(2, median_high(len(row.cells) for row in rows))
    start = next((i for i, row in enumerate(rows) if len(row.cells) >= width), None)
    if start is None:
        return []
    first = rows[start].cells
    named = heading(first[0]) in ("", *NAME_HEADINGS)
    if named or not any(_NUMERIC.fullmatch(cell) for cell in first[1:]):
        return [row for row in rows[start:] if row.cells != first]
    return [row for row in rows if row.line >= rows[start].line or _is_short_data(row)]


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
