"""The end of a line of the array, and the way back to its start."""

from enum import IntEnum

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.arithmetic import overflows, rounding_offset, saturated, truncated, wrapped
from decorrgen.hdl.block import LineBlock, delayed, stage, wire
from decorrgen.hdl.history import history
from decorrgen.hdl.link import Flag, result
from decorrgen.hdl.product import multiply, multiply_by_constant
from decorrgen.spec import Datapath
from decorrgen.spec.timing import PRODUCT


class Event(IntEnum):
    """Bits of `events`: what happened to a sample on any channel so far. The pins come first."""

    SATURATED = 0
    RESTARTED = 1
    LEAKING = 2
    NEGATIVE = 3
    OVERLOADED = 4


class LineEnd(LineBlock):
    """Rounds each of a line's sums to y, and remembers it for the update.

    `store` comes with each `y`, and `first` with the line's first. `recall` asks for the y that a
    sample's update needs, which becomes z = gain * y; `minus_gain` is due a clock after it.
    """

    name = "line"

    def __init__(self, path: Datapath, line: range) -> None:
        ports = {
            "column": In(result(path)),
            "store": In(1),
            **({"first": In(1)} if len(line) > 1 else {}),
            "recall": In(1),
            **({"minus_gain": In(signed(path.step.gain_bits))} if path.step.varies else {}),
            "events_in": In(len(Event)),
            "events_out": Out(len(Event)),
            "y": Out(signed(path.output.bits)),
            "z": Out(signed(path.z.bits)),
            "leak": Out(1),
        }
        super().__init__(path, line, ports)

    def build(self, m: Module) -> None:
        path, column, bits = self.path, self.column, self.path.output.bits
        total = column.sum
        if path.shares_products:
            plan = path.product(path.tap_sum_bits, path.x.bits)
            total -= multiply(m, "surplus", column.taps, stage(m, "x", column.x), plan)
        total = stage(m, "total", wrapped(total, len(column.sum)))
        unlimited = truncated(total, path.output_shift, path.rounding)
        y = stage(m, "y_limited", saturated(unlimited, bits))
        clipped = stage(m, "clipped", overflows(unlimited, bits))
        flags = delayed(m, "flags_delay", column.flags, 2)
        events = {
            Event.SATURATED: clipped | flags[Flag.CLIPPED],
            Event.RESTARTED: flags[Flag.RESTARTED],
            Event.LEAKING: flags[Flag.LEAKING],
            Event.NEGATIVE: flags[Flag.NEGATIVE],
            Event.OVERLOADED: clipped & flags[Flag.GROWN],
        }
        gathered = Signal(len(Event), reset_less=True)
        earlier = Mux(self.first, self.events_in, gathered) if self.width > 1 else self.events_in
        m.d.sync += gathered.eq(earlier | Cat(events[bit] for bit in Event))
        m.d.comb += [self.y.eq(y), self.events_out.eq(gathered)]
        self._feed_back(m, Cat(y, flags[Flag.LEAKING]))

    def _feed_back(self, m: Module, word: Cat) -> None:
        path, step = self.path, self.path.step
        past = history(
            *(m, path, self.kind_of("history"), word),
            write=self.store,
            read=self.recall,
            depth=self.width * (path.update_delay + 1),
        )
        y, offset = past[:-1].as_signed(), rounding_offset(path.z_shift, path.rounding)
        if step.varies:
            plan = path.product(path.output.bits, step.gain_bits)
            scaled = offset - multiply(m, "scaled", y, self.minus_gain, plan)
        elif path.stages.scales_update:
            scaled = offset + multiply_by_constant(m, "scaled", y, step.gain)
        else:
            scaled = offset + y
        z = truncated(wire(m, "z_unlimited", scaled), path.z_shift, path.rounding)
        # The gain is at most 1, so only rounding y itself upward can overflow.
        limited = saturated if path.z.frac < path.output.frac else wrapped
        leak = delayed(m, "leak_delay", past[-1], PRODUCT * path.stages.scales_update + 1)
        m.d.comb += [
            self.z.eq(stage(m, "z_limited", limited(z, path.z.bits))),
            self.leak.eq(leak),
        ]
