"""The triangle of cells."""

from amaranth import Module, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.block import Block, delay_line, drive
from decorrgen.hdl.cell import Cell, Command, DiagonalCell, Flag
from decorrgen.spec import Datapath


def cell_name(i: int, j: int) -> str:
    return f"cell_{i}_{j}"


class TriangularArray(Block):
    """Line i runs down column i to the diagonal, then along row i, one cell a clock.

    Line i starts i clocks after line 0, so cell (i, j) works i + j clocks after cell (0, 0).
    """

    kind = "array"

    def __init__(self, path: Datapath) -> None:
        n = path.channels
        ports = {
            "x": In(signed(path.x.bits)).array(n),
            "z": In(signed(path.z.bits)).array(n),
            "leak": In(1).array(n),
            "command": In(len(Command)),
            "gain_square": In(path.step.gain_square_bits),
            "sum": Out(signed(path.line_sum.bits)).array(n),
            "flags": Out(len(Flag)).array(n),
        }
        super().__init__(path, ports)
        self.cells = {
            (i, j): DiagonalCell(path) if i == j else Cell(path)
            for i in range(n)
            for j in range(i, n)
        }

    def build(self, m: Module) -> None:
        n, cells = self.path.channels, self.cells
        gain_squares = [self.gain_square] * (2 * n)
        if self.path.step.normaliser:
            gain_squares = delay_line(m, "gain_squares", self.gain_square, 2 * (n - 1))

        for (i, j), cell in cells.items():
            m.submodules[cell_name(i, j)] = cell
            before = cells.get((i, j - 1), cells.get((i - 1, j)))
            drive(m, cell, command_in=self.command if before is None else before.command_out)
            if i == j:
                drive(m, cell, gain_square=gain_squares[2 * i])

        for i in range(n):
            line = cells[0, i].col_in
            drive(m, line, x=self.x[i], flags=0, sum=0, z=self.z[i], leak=self.leak[i])
            for position in range(n):
                cell = cells[min(position, i), max(position, i)]
                # Sharing the signals, instead of connecting copies, halves a large netlist.
                setattr(cell, "col_in" if position <= i else "row_in", line)
                line = cell.col_out if position < i else cell.row_out
            m.d.comb += [self.sum[i].eq(line.sum), self.flags[i].eq(line.flags)]
