"""How the triangle of weights is shared out among cells. docs/architecture.md draws it.

Row r of the triangle holds w_r0 ... w_rr. A line carries `width` neighbouring columns in turn, one
a clock, through a cell for each row that reaches them. With fewer cells than channels there is one
line, and its cells take the rows in several passes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

REPLAY = 2  # clocks to write a column that leaves the line, and to read it for the next pass


def ceil_div(numerator: int, denominator: int) -> int:
    return -(-numerator // denominator)


class Place(NamedTuple):
    """Where a weight lives: the cell, and the turn in which the cell serves it."""

    row: int
    line: int
    turn: int


@dataclass(frozen=True)
class Layout:
    channels: int
    width: int  # channels on a line; the last line may have fewer
    rows: int  # served at once

    @property
    def is_full(self) -> bool:
        return self.width == 1

    @property
    def multipass(self) -> bool:
        return self.rows < self.channels

    @cached_property
    def lines(self) -> list[range]:
        """The channels of each line."""
        n = self.channels
        return [range(first, min(first + self.width, n)) for first in range(0, n, self.width)]

    @property
    def cells(self) -> int:
        return sum(self.rows - line.start for line in self.lines)

    @cached_property
    def passes(self) -> list[range]:
        """The rows of each pass. The short one comes first, where the rows are shortest."""
        stops = range(self.channels, 0, -self.rows)[::-1]
        return [range(max(stop - self.rows, 0), stop) for stop in stops]

    @property
    def shortest_pass(self) -> int:
        """A column has to come round before the next pass can begin."""
        return self.rows + REPLAY

    @cached_property
    def pass_starts(self) -> list[int]:
        lengths = (max(rows.stop, self.shortest_pass) for rows in self.passes[:-1])
        return list(accumulate(lengths, initial=0))

    @property
    def turns(self) -> int:
        """Clocks that a cell spends on a sample, and so the weights that it has room for."""
        return self.pass_starts[-1] + self.width

    @property
    def crossing(self) -> int:
        """Clocks from the first turn of a sample until column 0 leaves the array."""
        return self.pass_starts[-1] + self.rows

    @cached_property
    def row_places(self) -> list[tuple[int, int]]:
        """For each row, the cell of a line that serves it, and the first turn of its pass."""
        return [
            (row - rows.start, start)
            for rows, start in zip(self.passes, self.pass_starts, strict=True)
            for row in rows
        ]

    def places(self) -> Iterator[Place]:
        """Of the upper triangle, by rows."""
        for column in range(self.channels):
            line, turn = divmod(column, self.width)
            for row in range(column, self.channels):
                cell, start = self.row_places[row]
                yield Place(cell, line, start + turn)


def full_layout(channels: int) -> Layout:
    return Layout(channels, 1, channels)


@cache
def layouts(channels: int) -> tuple[Layout, ...]:
    """Those worth building: each has more cells than the one before, and takes fewer turns."""
    one_line = [Layout(channels, channels, rows) for rows in range(1, channels)]
    one_pass = [Layout(channels, width, channels) for width in range(channels, 0, -1)]
    worthwhile: list[Layout] = []
    for layout in sorted(one_line + one_pass, key=lambda each: (each.cells, each.turns)):
        if not worthwhile or layout.turns < worthwhile[-1].turns:
            worthwhile.append(layout)
    return tuple(worthwhile)


def layout_within(channels: int, cells: int) -> Layout:
    """The fastest with no more than this many cells."""
    return [layout for layout in layouts(channels) if layout.cells <= cells][-1]
