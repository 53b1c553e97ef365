"""The two kinds of cell. Each owns its weights, and talks only to its neighbours."""

from typing import Any

from amaranth import C, Cat, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.arithmetic import overflows, rounding_offset, saturated, truncated, wrapped
from decorrgen.hdl.block import Block, delay_line, delayed, drive, stage, wire
from decorrgen.hdl.crossing import Crossing, Strobe, always, either
from decorrgen.hdl.link import Command, Flag, control, link
from decorrgen.hdl.product import multiply, negated_product
from decorrgen.hdl.ring import Ring
from decorrgen.hdl.shadow import access, shadow
from decorrgen.spec import Datapath
from decorrgen.spec.timing import Phase


def weight_ring(path: Datapath) -> Ring:
    """A cell's weights. They need no reset: the first sample loads W(0)."""
    weight = Signal(signed(path.weight.bits), name="weight", reset_less=True)
    return Ring(path, "weights", [weight], path.layout.turns)


class _Cell(Block):
    """A folded cell holds its row still while the columns of its line pass, one a turn."""

    def __init__(self, path: Datapath, members: dict[str, Any]) -> None:
        ports = {
            "control_in": In(control(path)),
            "control_out": Out(control(path)),
            "row_in": In(link(path)),
            "col_out": Out(link(path)),
        }
        if path.starts_from_matrix:
            ports["initial_weight"] = In(signed(path.weight.bits))
        if path.controlled:
            ports["buffer"] = In(access(path.weight.bits, path.layout.turns))
            ports["buffered"] = Out(path.weight.bits)
        super().__init__(path, ports | members)
        self.ring = weight_ring(path)
        (self.weight,) = self.ring.registers

    def _serve(self, m: Module, diagonal: Strobe, gain_square: Value) -> dict[str, Signal]:
        """Update a weight and use it. Returns the row as it leaves."""
        full = self.path.layout.is_full
        for name in self.control_in.signature.members:
            passed = stage(
                m, name, getattr(self.control_in, name), reset=name == "turn" and not full
            )
            m.d.comb += getattr(self.control_out, name).eq(passed)
        start = always(True) if full else delay_line(m, "starts", self.control_in.start, Phase.SUM)
        self._crossing = crossing = Crossing(m, self, start, diagonal)

        clipped = self._adapt(m, diagonal, self._change(m, diagonal, gain_square))
        self._multiply(m, diagonal)
        row_flags, col_flags = crossing.arriving("flags")
        flags = delayed(m, "clipped_delay", clipped, Phase.SUM - Phase.WEIGHT) << Flag.CLIPPED
        if diagonal[0] is not False:
            flags |= either(diagonal[Phase.SUM], self._watch(m), 0)
        crossing.leave("flags", row_flags, col_flags | flags)
        return crossing.row

    def _change(self, m: Module, diagonal: Strobe, gain_square: Value) -> Value:
        """identity - z_r z_c in the weight's last bits, a clock before the weight has it."""
        path, shift, crossing = self.path, self.path.update_shift, self._crossing
        plan = path.update_product(square=diagonal[0] is True)
        zeros = path.error.frac - 2 * (path.z.frac - path.z_zeros)

        def minus_zz(name: str, *factors: Value) -> Value:
            z_row, z_col = (z.shift_right(path.z_zeros) for z in factors)
            return negated_product(m, name, z_row, z_col, plan).shift_left(zeros)

        arriving = crossing.carry("z")
        if plan.dsp is None and shift <= zeros and diagonal[0] is False and path.layout.is_full:
            # With nothing to add, the clock that would do so is one that z spends in the link.
            return minus_zz("change", crossing.row["z"], self.col_out.z).shift_right(shift)
        identity = either(diagonal[Phase.COMMAND], gain_square.shift_left(path.identity_shift), 0)
        target = identity + rounding_offset(shift, path.rounding)
        error = wire(m, "error", target + minus_zz("z_product", *arriving))
        change = truncated(wrapped(error, max(path.error.bits, shift + 2)), shift, path.rounding)
        if not path.layout.is_full:
            # A weight that is not to adapt has to go round its ring all the same.
            change = Mux(self.control_in.command[Command.ADAPT], change, C(0, change.shape()))
        return stage(m, "change", change)

    def _adapt(self, m: Module, diagonal: Strobe, change: Value) -> Signal:
        """Reload the weight, or change it and let it leak. Returns whether that clipped."""
        path, early, command = self.path, self.control_in.command, self.control_out.command
        turn, (old,) = self.ring.build(m, self.control_in.turn)
        updated = old + change
        row_leak, col_leak = self._crossing.carry("leak")
        if path.spec.guard.leak:
            wanted = delayed(m, "leak_delay", row_leak | col_leak, Phase.COMMAND)
            leaks = stage(m, "leaks", wanted & early[Command.ADAPT] & early[Command.LEAK])
            leakage = old.shift_right(path.leak_shift)
            updated -= wire(m, "leakage", Mux(leaks, leakage, C(0, leakage.shape())))
        updated = wrapped(wire(m, "updated", updated), max(len(old), len(change)) + 1)

        # Gates, not a choice: an ECP5 tile has one reset wire, and one for each cell clogs it.
        reload = command[Command.RELOAD]
        initial = self._replacement(m, diagonal, turn)
        kept = saturated(updated, len(old)) & (~reload).replicate(len(old))
        if path.layout.is_full:
            turn &= reload | command[Command.ADAPT]
        with m.If(turn):
            m.d.sync += self.weight.eq(kept | (initial & reload.replicate(len(old))))
        return stage(m, "clipped", overflows(updated, len(old)) & command[Command.ADAPT])

    def _replacement(self, m: Module, diagonal: Strobe, turn: Value) -> Any:
        """What a reload puts in the weight."""
        path, early, command = self.path, self.control_in.command, self.control_out.command
        if path.starts_from_matrix:
            initial = self.initial_weight
        else:
            initial = either(diagonal[Phase.COMMAND + 1], path.weight_code(path.initial_gain), 0)
        if not path.controlled:
            return initial
        save = stage(m, "saving", turn & command[Command.SAVE], reset=not path.layout.is_full)
        fetch = self.control_out.turn & early[Command.LOAD]
        copy = shadow(m, path, "weight_copy", self.buffer, self.weight, save=save, fetch=fetch)
        drive(m, self, buffered=copy)
        return Mux(command[Command.LOAD], copy.as_signed(), initial)

    def _multiply(self, m: Module, diagonal: Strobe) -> None:
        path, crossing = self.path, self._crossing
        tap = self.weight.shift_right(path.tap_shift)
        crossing.carry("x")
        row_x, col_x = crossing.row["x"], self.col_out.x
        if not path.shares_products:
            plan = path.product(path.tap.bits, path.x.bits)
            to_row = to_col = multiply(m, "row_product", tap, col_x, plan)
            if diagonal[0] is not True:
                to_col = multiply(m, "col_product", tap, row_x, plan)
            crossing.add("sum", to_row, to_col)
        elif diagonal[0] is True:
            # The end of the line takes off taps * x, and so does this cell's product for it.
            crossing.add("taps", -tap, -tap)
            crossing.carry("sum")
        else:
            plan = path.product(path.tap.bits, path.x.bits + 1)
            product = multiply(m, "product", tap, wire(m, "x_pair", row_x + col_x), plan)
            crossing.add("taps", tap, tap)
            crossing.add("sum", product, product)

    def _watch(self, m: Module) -> Value:
        """What the guards ask of a diagonal weight, as flags."""
        path, weight = self.path, self.weight
        seen = {
            Flag.LEAKING: weight >= path.leak_weight if path.spec.guard.leak else C(0),
            Flag.NEGATIVE: weight[-1],
            Flag.GROWN: weight >= path.overload_weight,
        }
        late = delayed(m, "watched", Cat(seen.values()), Phase.SUM - Phase.WEIGHT)
        return late.shift_left(min(seen))


class Cell(_Cell):
    """Where row r meets column c, below the diagonal: w_rc serves both y_r and y_c."""

    kind = "cell"

    def __init__(self, path: Datapath) -> None:
        super().__init__(path, {"col_in": In(link(path)), "row_out": Out(link(path))})

    def build(self, m: Module) -> None:
        row = self._serve(m, always(False), C(0))
        m.d.comb += [getattr(self.row_out, name).eq(value) for name, value in row.items()]


class DiagonalCell(_Cell):
    """Where row r ends at w_rr, which the guards watch, and goes on as column r.

    In a folded array this cell first serves the row's earlier columns on the same line.
    """

    kind = "diagonal"

    def __init__(self, path: Datapath) -> None:
        ports = {"gain_square": In(path.step.gain_square_bits)} if path.step.varies else {}
        if not path.layout.is_full:
            ports |= {"col_in": In(link(path)), "diagonal_in": In(1), "diagonal_out": Out(1)}
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        step, diagonal = self.path.step, always(True)
        if not self.path.layout.is_full:
            # The next cell works a clock later, and its row is a column longer. So this strobe is
            # slower than a sample, which would catch up with one left over from before a reset.
            diagonal = delay_line(m, "diagonals", self.diagonal_in, Phase.SUM, reset=True)
            m.d.comb += self.diagonal_out.eq(diagonal[2])
        self._serve(m, diagonal, self.gain_square if step.varies else C(step.gain**2))
