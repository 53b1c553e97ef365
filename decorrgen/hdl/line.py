"""The end of a line of the array, and the way back to its start."""

from enum import IntEnum

from amaranth import Cat, Module, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.arithmetic import overflows, rounded, saturated
from decorrgen.hdl.block import Block, delayed, stage, wire
from decorrgen.hdl.cell import Flag
from decorrgen.hdl.history import history
from decorrgen.spec import Datapath
from decorrgen.spec.timing import CELL_PRODUCT, CELL_UPDATE


class Event(IntEnum):
    """Bits of `events`: what happened to a sample on this line or an earlier one."""

    SATURATED = 0
    LEAKING = 1
    NEGATIVE = 2
    OVERLOADED = 3


class LineEnd(Block):
    """Rounds a line's sum to y and remembers it, for the output and for the update.

    `store` comes with `y`. `recall` asks for the y of the update delay ago, which becomes
    z = gain * y; `gain` is due a clock after it. `fetch` moves the next result to `result`.
    """

    kind = "line"

    def __init__(self, path: Datapath) -> None:
        ports = {
            "sum": In(signed(path.line_sum.bits)),
            "flags": In(len(Flag)),
            "store": In(1),
            "recall": In(1),
            "gain": In(path.step.gain_bits),
            "fetch": In(1),
            "events_in": In(len(Event)),
            "events_out": Out(len(Event)),
            "y": Out(signed(path.output.bits)),
            "z": Out(signed(path.z.bits)),
            "leak": Out(1),
            "result": Out(signed(path.output.bits)),
        }
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        path, bits = self.path, self.path.output.bits
        unlimited = wire(m, "unlimited", rounded(self.sum, path.output_shift, path.rounding))
        y = stage(m, "y_limited", saturated(unlimited, bits))
        clipped = stage(m, "clipped", overflows(unlimited, bits))
        flags = delayed(m, "flags_delay", self.flags, CELL_PRODUCT + 1)
        events = {
            Event.SATURATED: clipped | flags[Flag.CLIPPED],
            Event.LEAKING: flags[Flag.LEAKING],
            Event.NEGATIVE: flags[Flag.NEGATIVE],
            Event.OVERLOADED: clipped & flags[Flag.GROWN],
        }
        gathered = stage(m, "events", self.events_in | Cat(events[bit] for bit in Event))

        depth = max(path.timing.capacity, path.update_delay + 1)
        reader = history(m, "history", Cat(y, flags[Flag.LEAKING]), self.store, depth)
        past = reader("update", self.recall, path.update_delay)
        scaled = past[:bits].as_signed()
        if path.stages.scales_update:
            scaled = stage(m, "scaled", scaled * self.gain)
        z = wire(m, "z_unlimited", rounded(scaled, path.z_shift, path.rounding))
        leak_delay = path.stages.scale - 1 + CELL_UPDATE
        m.d.comb += [
            self.y.eq(y),
            self.events_out.eq(gathered),
            self.z.eq(stage(m, "z_limited", saturated(z, path.z.bits))),
            self.leak.eq(delayed(m, "leak_delay", past[bits], leak_delay)),
            self.result.eq(reader("output", self.fetch, 0)),
        ]
