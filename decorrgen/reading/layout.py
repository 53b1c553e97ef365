"""How a table is laid out in text, judged from its first lines."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from statistics import mode

from decorrgen.errors import InputError

# In order of preference. None is any run of white space.
SEPARATORS = (";", "\t", ",", "|", None)
# A spreadsheet's #N/A or #DIV/0! is a bad value, not a comment.
COMMENT = re.compile(r"^\s*%.*|#(?!N/A|[A-Z/0]+[!?]).*")

Row = list[str]


@dataclass(frozen=True)
class Layout:
    separator: str | None
    decimal_comma: bool
    start: int  # lines above the first row of numbers
    width: int
    names: tuple[str, ...]  # empty if there is no header
    wordy: frozenset[int]  # columns with no numbers
    ignored: tuple[int, ...]  # lines above the numbers that are neither blank nor the header


def cells_of(line: str, separator: str | None) -> Row:
    """Empty for a line that holds nothing."""
    line = COMMENT.sub("", line).rstrip("\r\n\x1a")
    if separator is None:
        line = " ".join(line.split())
    cells = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    cells = [cell.strip() for cell in cells]
    return cells if any(cells) else []


def number_in(cell: str, decimal_comma: bool = True) -> float | None:
    cell = cell.replace("\N{MINUS SIGN}", "-").removeprefix("'")
    with suppress(ValueError):
        return float(cell.replace(",", ".") if decimal_comma else cell)
    return None


def layout_of(head: Sequence[str]) -> Layout:
    filled = [line for line in head if re.search(r"\d", COMMENT.sub("", line))]
    # The later lines are clear of any title.
    typical = filled[-min(max(len(filled) // 2, 3), 32) :]
    separator = max(SEPARATORS, key=lambda each: _share_of_numbers(typical, each))
    samples = [cells_of(line, separator) for line in typical]
    if not (numeric := _numeric_columns(samples)):
        raise InputError("holds no numbers")
    rows = [cells_of(line, separator) for line in head]
    usual_width = mode(map(len, samples))
    start = next((k for k, row in enumerate(rows) if _is_data(row, numeric, usual_width)), None)
    if start is None:
        raise InputError("holds no rows of numbers")
    if len(rows[start]) == usual_width and _numbers_the_columns(rows[start], rows[start + 1 :]):
        start += 1
    body = {number: row for number, row in enumerate(rows[start:], start + 1) if row}
    width = mode(map(len, body.values()))
    wordy = frozenset(range(width)) - _numeric_columns(list(body.values()))

    above = [cells_of(line.lstrip("#% ").replace("#", ""), separator) for line in head[:start]]
    header = _header(above, width, wordy)
    return Layout(
        separator=separator,
        decimal_comma=_has_decimal_commas(body, separator),
        start=start,
        width=width,
        names=() if header is None else tuple((above[header] + [""] * width)[:width]),
        wordy=wordy,
        ignored=tuple(k + 1 for k in range(start) if rows[k] and k != header),
    )


def _share_of_numbers(lines: Sequence[str], separator: str | None) -> float:
    if separator and 2 * sum(separator in line for line in lines) < len(lines):
        return -1
    cells = [cell for line in lines for cell in cells_of(line, separator) if cell]
    return sum(number_in(cell) is not None for cell in cells) / max(len(cells), 1)


def _numeric_columns(rows: Sequence[Row]) -> set[int]:
    return {k for row in rows for k, cell in enumerate(row) if number_in(cell) is not None}


def _is_data(row: Row, numeric: set[int], width: int) -> bool:
    """A damaged first row counts, so that it is reported and not skipped as a title."""
    found = _numeric_columns([row])
    if found and len(found) == sum(map(bool, row)):
        return True
    shared = found & numeric
    return shared == numeric or (
        len(row) == width and (min(numeric) in shared or 2 * len(shared) > len(numeric))
    )


def _numbers_the_columns(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is a header such as 0,1,2 or time,1,2,3."""
    labelled = number_in(row[0]) is None
    labels = [cell for cell in row[labelled:] if cell]
    counts = any(labels == [str(first + k) for k in range(len(labels))] for first in (0, 1))
    fractions = any("." in cell for each in below for cell in each)
    return counts and any(below) and len(labels) >= (2 if labelled or fractions else 3)


def _header(above: Sequence[Row], width: int, wordy: frozenset[int]) -> int | None:
    """The last line that names each column differently, which a line of units seldom does."""
    for index, row in reversed(list(enumerate(above))):
        names = [name for name in row if name and name[0] not in "(["]
        # An index column often has no name.
        needed = set(range(width > 1, width)) - wordy
        covers = all(k < len(row) and row[k] for k in needed) and not any(row[width:])
        if names and covers and len(set(names)) == sum(map(bool, row)):
            return index
    return None


def _has_decimal_commas(body: dict[int, Row], separator: str | None) -> bool:
    cells = [
        (line, cell)
        for line, row in body.items()
        for cell in row
        if re.fullmatch(r"[^\w\s]?[\d.,]+([eE][-+]?\d+)?", cell)
    ]
    commas = any("," in cell for _, cell in cells)
    if commas or separator == ";":
        mark = "," if commas else "."
        marked = [(line, cell) for line, cell in cells if mark in cell]
        grouped = rf"\D?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\.\d*)?"
        # If every value has the mark, the two readings differ only by a gain.
        mixed = any(
            any(mark in cell for cell in column)
            and any(mark not in cell and number_in(cell) for cell in column)
            for column in zip(*body.values(), strict=False)
        )
        if mixed and marked and all(re.fullmatch(grouped, cell) for _, cell in marked):
            line, cell = marked[0]
            raise InputError(
                f"line {line}: the {mark!r} in {cell!r} could mark decimals or thousands: "
                "save the numbers without grouping, or with another number of decimals"
            )
    return commas
