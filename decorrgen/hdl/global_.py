"""The global rule: a square of cells, through which z passes twice."""

from amaranth import C, Cat, Module, Mux, Shape, Value, signed, unsigned
from amaranth.lib.wiring import In, Out, Signature

from decorrgen.hdl.arithmetic import rounding_offset, saturated, truncated, wrapped
from decorrgen.hdl.array import Address, WeightArray
from decorrgen.hdl.block import delay_line, delayed, drive, members_of, stage, wire
from decorrgen.hdl.history import history
from decorrgen.hdl.layer import Layer
from decorrgen.hdl.link import Flag, fields
from decorrgen.hdl.product import multiply, multiply_by_constant, negated_product
from decorrgen.hdl.weight import WeightCell
from decorrgen.spec.global_ import GlobalPath
from decorrgen.spec.timing import Phase

_SEEN = len(Flag)  # one more flag along a row: a multiplier can see one of its weights
_STROBES = ("recall", "store")


def _signature(shapes: dict[str, Shape]) -> Signature:
    return Signature({name: Out(shape) for name, shape in shapes.items()})


def _row(path: GlobalPath) -> Signature:
    """`early_z` comes a prelude before `z`. `rate` is gain^2, or 0 for a leaking row."""
    own = fields(path)
    rate = unsigned(path.rate_frac + 1 if path.step.varies else 1)
    shapes = {"early_z": own["z"], "z": own["z"], "rate": rate, "sum": own["sum"]}
    return _signature(shapes | {"flags": unsigned(_SEEN + 1)})


def _column(path: GlobalPath) -> Signature:
    """`recall` is due a clock before `early_z`, and `store` with the weight."""
    shapes = {"u_sum": signed(path.u_sum.bits + 1), "u": signed(path.u.bits)}
    return _signature(shapes | {"x": fields(path)["x"]} | dict.fromkeys(_STROBES, unsigned(1)))


class GlobalCell(WeightCell):
    """w_ij, and the last D + 1 values that its multipliers saw of it.

    With the one that made y, it adds to u_j = sum of t_ij z_i, and later takes
    rate t_ij - z_i u_j for its change. With the newest, it adds to y_i.
    """

    kind = "cell"
    path: GlobalPath

    def __init__(self, path: GlobalPath) -> None:
        row, column = _row(path), _column(path)
        ports = {
            "row_in": In(row),
            "row_out": Out(row),
            "col_in": In(column),
            "col_out": Out(column),
        }
        super().__init__(path, ports, tabled=True)

    def build(self, m: Module) -> None:
        path, row, col = self.path, self.row_in, self.col_in
        self.pass_control(m)
        past = history(
            *(m, path, "taps", self.tap),
            write=col.store,
            read=col.recall,
            depth=path.update_delay + 1,
        ).as_signed()
        to_u = multiply(m, "to_u", past, row.early_z, path.product(len(past), len(row.z)))

        growth = self._growth(m, delayed(m, "past_delay", past, path.prelude))
        minus_decay = negated_product(m, "decay", row.z, col.u, path.update_product())
        change = self.change_by(
            m, growth.shift_left(path.growth_zeros), minus_decay.shift_left(path.decay_zeros)
        )
        flags = self.adapt(m, change, None, self.initial_weight) | self._gauge(m)
        to_y = multiply(m, "to_y", self.tap, self.col_out.x, path.product(len(past), len(col.x)))

        changed = {"sum": row.sum + to_y, "flags": row.flags | flags, "u_sum": col.u_sum + to_u}
        for side, arriving, leaving in (("row", row, self.row_out), ("col", col, self.col_out)):
            for name, value in members_of(arriving).items():
                new = changed.get(name, value)[: len(value)]
                passed = stage(m, f"{side}_{name}", new, reset=name in _STROBES)
                drive(m, leaving, **{name: passed})

    def _growth(self, m: Module, past: Value) -> Value:
        path, rate = self.path, self.row_in.rate
        if path.step.varies:
            return multiply(m, "growth", past, rate, path.product(len(past), len(rate) + 1))
        wanted = Mux(rate, past, C(0, past.shape()))
        return multiply_by_constant(m, "growth", wanted, path.step.gain**2 >> path.rate_shift)

    def _gauge(self, m: Module) -> Value:
        weight = self.weight
        magnitude = wire(m, "magnitude", weight[:-1] ^ weight[-1].replicate(len(weight) - 1))
        seen = delayed(m, "seen", magnitude[self.path.tap_shift :].any(), Phase.SUM - Phase.WEIGHT)
        level = Cat(magnitude, C(0)).as_signed()
        return self.watch(m, level, level >= self.path.runaway_weight) | seen << _SEEN


class SquareArray(WeightArray):
    """Cell (i, j) is at work i + j clocks after cell (0, 0).

    z runs along the rows, and u = W^T z gathers down the columns. Then z runs along the rows again,
    and u and x down the columns: each cell changes its weight, and adds to its row's sum.
    """

    path: GlobalPath
    gain_square_phase = 0

    def __init__(self, path: GlobalPath) -> None:
        self.sample_strobes = {"recall": -path.prelude - 1, "store": Phase.WEIGHT}
        super().__init__(path, {})
        self.cells = {(i, j): GlobalCell(path) for i, j, _ in path.layout.places()}

    def connect(self, m: Module) -> None:
        path, cells, last = self.path, self.cells, self.path.channels - 1
        rates = [C(1)] * path.channels
        if path.step.varies:
            rates = delay_line(m, "rates", self.gain_square[path.rate_shift :], last)
        for i, rate in enumerate(rates):
            self._begin_row(m, i, rate)
            self._begin_column(m, i)
            ended = cells[i, last].row_out
            lost = (~ended.flags[_SEEN]) << Flag.ASTRAY
            drive(m, self.result[i], sum=ended.sum, flags=ended.flags | lost)
            drive(m, self.result[i], x=cells[last, i].col_out.x)
        for (i, j), cell in cells.items():
            if j:
                cell.row_in = cells[i, j - 1].row_out
            if i:
                cell.col_in, cell.control_in = cells[i - 1, j].col_out, cells[i - 1, j].control_out

    def _begin_row(self, m: Module, i: int, rate: Value) -> None:
        path, row = self.path, self.cells[i, 0].row_in
        leaks = delayed(m, f"leak_delay_{i}", self.leak[i], path.prelude)
        drive(m, row, early_z=self.z[i], z=delayed(m, f"z_delay_{i}", self.z[i], path.prelude))
        drive(m, row, rate=Mux(leaks, 0, rate), flags=self.flags[i])
        drive(m, row, sum=rounding_offset(path.output_shift, path.rounding))

    def _begin_column(self, m: Module, j: int) -> None:
        path, top, left = self.path, self.cells[0, j], self.cells.get((0, j - 1))
        total = self.cells[path.channels - 1, j].col_out.u_sum
        u = saturated(truncated(total, path.u_shift, path.rounding), path.u.bits)
        drive(m, top.col_in, u_sum=rounding_offset(path.u_shift, path.rounding), x=self.x[j])
        drive(m, top.col_in, u=stage(m, f"u_{j}", wrapped(u, path.u.bits)))
        strobes, control = (left.col_out, left.control_out) if left else (self, self.control)
        drive(m, top.col_in, **{name: getattr(strobes, name) for name in _STROBES})
        drive(m, top.control_in, **members_of(control))

    def locate(self, m: Module) -> Address:
        return Address(self.index[0], self.index[1], C(0))


class RuleLayer(Layer):
    array_type = SquareArray
