"""The two kinds of cell. Each owns one weight, and talks only to its neighbours."""

from enum import IntEnum
from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import In, Out, Signature

from decorrgen.hdl.arithmetic import overflows, rounded, saturated
from decorrgen.hdl.block import Block, stage, wire
from decorrgen.spec import Datapath


class Flag(IntEnum):
    """Bits of a link's `flags`: what a sample has seen of the weights on its line."""

    CLIPPED = 0
    NEGATIVE = 1
    GROWN = 2
    LEAKING = 3


class Command(IntEnum):
    """Bits of `command`, which reaches a cell in the clock in which its weight is written."""

    ADAPT = 0
    RELOAD = 1
    LEAK = 2


def link(path: Datapath) -> Signature:
    """What moves along a line. `sum` runs a clock behind `x`, and `leak` with the command."""
    return Signature(
        {
            "x": Out(signed(path.x.bits)),
            "flags": Out(len(Flag)),
            "sum": Out(signed(path.line_sum.bits)),
            "z": Out(signed(path.z.bits)),
            "leak": Out(1),
        }
    )


class _Cell(Block):
    def __init__(self, path: Datapath, members: dict[str, Any], initial_weight: int) -> None:
        commands = {"command_in": In(len(Command)), "command_out": Out(len(Command))}
        super().__init__(path, members | commands)
        self.weight = Signal(signed(path.weight.bits), name="weight", init=initial_weight)

    def _adapt(self, m: Module, z_i: Value, z_j: Value, identity: Value, leak: Value) -> Signal:
        """weight += identity - z_i z_j. Returns whether the last update clipped."""
        path, weight, command = self.path, self.weight, self.command_in
        z_product = stage(m, "z_product", z_i * z_j)
        error = wire(m, "error", identity - z_product.shift_left(path.error.frac - 2 * path.z.frac))
        change = stage(m, "change", rounded(error, path.update_shift, path.rounding))
        if path.spec.guard.leak:
            leakage = Mux(leak & command[Command.LEAK], weight.shift_right(path.leak_shift), 0)
            change -= wire(m, "leakage", leakage)
        updated = wire(m, "updated", weight + change)

        clipped = Signal()
        with m.If(command[Command.RELOAD]):
            m.d.sync += [weight.eq(weight.init), clipped.eq(0)]
        with m.Elif(command[Command.ADAPT]):
            m.d.sync += [
                weight.eq(saturated(updated, len(weight))),
                clipped.eq(overflows(updated, len(weight))),
            ]
        m.d.sync += self.command_out.eq(command)
        return clipped

    def _pass_on(
        self, m: Module, name: str, source: Any, sink: Any, x: Value, flags: Value
    ) -> None:
        """Move a line along by one cell, adding weight * x to its sum."""
        product = stage(m, f"{name}_product", self.weight.shift_right(self.path.tap_shift) * x)
        moved = {
            "x": source.x,
            "flags": source.flags | flags,
            "sum": (source.sum + product)[: len(source.sum)],
            "z": source.z,
            "leak": source.leak,
        }
        for field, value in moved.items():
            m.d.comb += getattr(sink, field).eq(stage(m, f"{name}_{field}", value))


class Cell(_Cell):
    """Where lines i (the row) and j (the column) cross: w_ij serves both y_i and y_j."""

    kind = "cell"

    def __init__(self, path: Datapath) -> None:
        line = link(path)
        ports = {"row_in": In(line), "col_in": In(line), "row_out": Out(line), "col_out": Out(line)}
        super().__init__(path, ports, initial_weight=0)

    def build(self, m: Module) -> None:
        row, col = self.row_in, self.col_in
        clipped = self._adapt(m, row.z, col.z, C(0), row.leak | col.leak)
        self._pass_on(m, "row", row, self.row_out, col.x, clipped.shift_left(Flag.CLIPPED))
        self._pass_on(m, "col", col, self.col_out, row.x, C(0))


class DiagonalCell(_Cell):
    """Where line i turns from a column into a row. Holds w_ii, which the guards watch."""

    kind = "diagonal"

    def __init__(self, path: Datapath) -> None:
        ports = {
            "col_in": In(link(path)),
            "row_out": Out(link(path)),
            "gain_square": In(path.step.gain_square_bits),
        }
        super().__init__(path, ports, path.initial_weight)

    def build(self, m: Module) -> None:
        path, line = self.path, self.col_in
        identity = self.gain_square.shift_left(path.identity_shift)
        flags = {
            Flag.CLIPPED: self._adapt(m, line.z, line.z, identity, line.leak),
            Flag.NEGATIVE: self.weight[-1],
            Flag.GROWN: self.weight >= path.overload_weight,
            Flag.LEAKING: self.weight >= path.leak_weight if path.spec.guard.leak else C(0),
        }
        self._pass_on(m, "row", line, self.row_out, line.x, Cat(flags[bit] for bit in Flag))
