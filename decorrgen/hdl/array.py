"""The cells, and the wires between them."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from amaranth import C, Cat, Module, Mux, Value
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.arithmetic import rounding_offset
from decorrgen.hdl.block import Block, counter, delay_line, delayed, drive, select, split, stage
from decorrgen.hdl.cell import Cell, DiagonalCell, weight_ring
from decorrgen.hdl.history import queue
from decorrgen.hdl.link import PHASES, control, fields, result
from decorrgen.hdl.shadow import access
from decorrgen.spec import Datapath
from decorrgen.spec.timing import Phase

# The others begin at a constant.
FRESH_FIELDS = ("z", "leak", "x", "flags")
PASS_STROBES = ("diagonal", "fresh", "replay", "keep")


def _cell_name(row: int, line: int) -> str:
    return f"cell_{row}_{line}"


def weight_names(path: Datapath) -> Iterator[str]:
    """The upper triangle by rows, as paths in the array's Verilog."""
    ring = weight_ring(path)
    for row, line, turn in path.layout.places():
        yield f"{_cell_name(row, line)}.{ring.name_of(turn)}"


class TriangularArray(Block):
    """Channel r runs along row r to the diagonal, then down column r, one cell a clock.

    Channel r enters r clocks after channel 0, so w_rc is at work r + c clocks after w_00. With
    several passes, the strobes that order them are due a clock before z.
    """

    kind = "array"

    def __init__(self, path: Datapath) -> None:
        layout, shapes = path.layout, fields(path)
        lines = len(layout.lines)
        ports = {
            "control": In(control(path)),
            **({"gain_square": In(path.step.gain_square_bits)} if path.step.varies else {}),
            **dict.fromkeys(PASS_STROBES if layout.multipass else (), In(1)),
            **{name: In(shapes[name]).array(lines) for name in FRESH_FIELDS},
            "result": Out(result(path)).array(lines),
        }
        if path.controlled:
            ports |= dict.fromkeys(("row", "column"), In(range(max(path.channels, 2))))
            ports |= {"buffer": In(access(path.weight.bits)), "buffered": Out(path.weight.bits)}
        super().__init__(path, ports)
        self.cells = {
            (row, index): DiagonalCell(path) if row in line else Cell(path)
            for index, line in enumerate(layout.lines)
            for row in range(line.start, layout.rows)
        }

    def weights(self) -> Iterator[Value]:
        """The upper triangle by rows, once the array has been elaborated."""
        for row, line, turn in self.path.layout.places():
            yield self.cells[row, line].ring.value_of(turn)

    def build(self, m: Module) -> None:
        layout = self.path.layout
        for (row, line), cell in self.cells.items():
            m.submodules[_cell_name(row, line)] = cell
        fresh = [self._fresh(m, index) for index in range(len(layout.lines))]
        for (row, line), cell in self.cells.items():
            if line == 0:
                drive(m, cell.row_in, **fresh[row // layout.width])
            else:
                # Sharing the signals, instead of connecting copies, halves a large netlist.
                cell.row_in = self.cells[row, line - 1].row_out
            if above := self.cells.get((row - 1, line)):
                cell.control_in, cell.col_in = above.control_out, above.col_out
                if isinstance(cell, DiagonalCell):
                    drive(m, cell, diagonal_in=above.diagonal_out)
            else:
                self._begin_line(m, row, line)
        for line, port in enumerate(self.result):
            leaving = _members(self.cells[layout.rows - 1, line].col_out)
            drive(m, port, **{name: leaving[name] for name in port.signature.members})
        if self.path.step.varies:
            self._spread_gain_square(m)
        if self.path.starts_from_matrix:
            self._spread_initial_weights(m)
        if self.path.controlled:
            self._reach_buffer(m)

    def _fresh(self, m: Module, line: int) -> dict[str, Any]:
        """The rows of one line's channels as they begin. Every cell of those rows sees them."""
        path, layout = self.path, self.path.layout
        row: dict[str, Any] = dict.fromkeys(fields(path), 0)
        row["sum"] = rounding_offset(path.output_shift, path.rounding)
        row |= {name: getattr(self, name)[line] for name in FRESH_FIELDS}
        if len(layout.passes[0]) < layout.rows:
            # A cell that the short pass leaves idle gets a silent row, and so changes nothing.
            wanted = delay_line(m, "wanted", self.fresh, 1 + Phase.X)
            row |= {name: Mux(wanted[1 + PHASES[name]], row[name], 0) for name in ("z", "x")}
        return row

    def _begin_line(self, m: Module, row: int, line: int) -> None:
        layout, cell = self.path.layout, self.cells[row, line]
        strobes = _members(self.control)
        if line:
            strobes = {
                name: delayed(m, f"{name}_{line}", value, layout.width - 1, reset=name == "turn")
                for name, value in _members(self.cells[row, line - 1].control_out).items()
            }
        drive(m, cell.control_in, **strobes)
        if layout.multipass:
            drive(m, cell, diagonal_in=delayed(m, "diagonal_delay", self.diagonal, 1))
            drive(m, cell.col_in, **self._replayed(m))
        elif not layout.is_full:
            drive(m, cell, diagonal_in=strobes["start"])
            drive(m, cell.col_in, **dict.fromkeys(fields(self.path), C(0)))

    def _replayed(self, m: Module) -> dict[str, Value]:
        """The columns that left the last cell in one pass, as the next pass needs them."""
        path, rows = self.path, self.path.layout.rows
        leaving = _members(self.cells[rows - 1, 0].col_out)
        replay = delay_line(m, "replays", self.replay, Phase.SUM, reset=True)
        keep = delay_line(m, "keeps", self.keep, 1 + Phase.SUM + rows, reset=True)
        replayed: dict[str, Value] = {}
        for phase, group in groupby(leaving, PHASES.__getitem__):
            names = list(group)
            values = [leaving[name] for name in names]
            word = queue(
                *(m, path, f"replay_{names[0]}", Cat(values)),
                write=keep[1 + phase + rows],
                read=replay[phase],
                depth=path.channels - rows,
            )
            replayed |= zip(names, split(word, values), strict=True)
        return replayed

    def _spread_gain_square(self, m: Module) -> None:
        width = self.path.layout.width
        lags = {
            cell: row + line * width
            for (row, line), cell in self.cells.items()
            if isinstance(cell, DiagonalCell)
        }
        gain_squares = delay_line(m, "gain_squares", self.gain_square, max(lags.values()))
        for cell, lag in lags.items():
            drive(m, cell, gain_square=gain_squares[lag])

    def _spread_initial_weights(self, m: Module) -> None:
        path, layout = self.path, self.path.layout
        tables = {cell: [0] * layout.turns for cell in self.cells}
        for (row, line, turn), code in zip(layout.places(), path.initial_codes, strict=True):
            tables[row, line][turn] = code
        for (row, line), cell in self.cells.items():
            name, table = f"{_cell_name(row, line)}_initial", tables[row, line]
            code = table[0]
            if not layout.is_full:
                turn = counter(m, f"{name}_turn", cell.control_out.turn, layout.turns)
                code = stage(m, name, select(turn, table))
            drive(m, cell, initial_weight=code)

    def _reach_buffer(self, m: Module) -> None:
        """`buffered` follows `row` and `column` by BUFFER_LATENCY clocks."""
        layout, channels = self.path.layout, range(self.path.channels)
        cell_rows, starts = zip(*layout.row_places, strict=True)
        at_row = stage(m, "at_row", select(self.row, cell_rows))
        at_line = stage(m, "at_line", select(self.column, [i // layout.width for i in channels]))
        offset = select(self.column, [i % layout.width for i in channels])
        at_turn = stage(m, "at_turn", select(self.row, starts) + offset)
        for (row, line), cell in self.cells.items():
            chosen = self.buffer.write & (at_row == row) & (at_line == line)
            write = stage(m, f"{_cell_name(row, line)}_write", chosen, reset=True)
            drive(m, cell.buffer, clear=self.buffer.clear, write=write, data=self.buffer.data)
            if not layout.is_full:
                drive(m, cell.buffer, address=at_turn)
        words = []
        for index, columns in enumerate(layout.lines):
            cells = [self.cells[max(row, columns.start), index] for row in range(layout.rows)]
            word = select(at_row, [cell.buffered for cell in cells])
            words.append(stage(m, f"buffered_{index}", word))
        drive(m, self, buffered=stage(m, "buffered_word", select(at_line, words)))


def _members(interface: Any) -> dict[str, Value]:
    return {name: getattr(interface, name) for name in interface.signature.members}
