"""The local rule as a streaming core."""

from amaranth import C, Cat, Module, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.array import TriangularArray
from decorrgen.hdl.block import Block, delay_line, delayed, drive, stage
from decorrgen.hdl.dc import DcGear, DcRemover
from decorrgen.hdl.flow import Flow
from decorrgen.hdl.guard import Guard
from decorrgen.hdl.history import history
from decorrgen.hdl.line import Event, LineEnd
from decorrgen.hdl.step import StepNormaliser
from decorrgen.spec import Spec, Status
from decorrgen.spec.status import STATUS_PINS
from decorrgen.spec.timing import RESTART_LEAD


class Decorrelator(Block):
    """y = W x, W += eta (I - y y^T), on streams of one sample of every channel.

    The status outputs describe the sample on offer, and are low when there is none.
    """

    kind = "core"

    def __init__(self, spec: Spec) -> None:
        path = spec.datapath
        ports = {
            "i": In(stream.Signature(data.ArrayLayout(signed(path.input.bits), path.channels))),
            "o": Out(stream.Signature(data.ArrayLayout(signed(path.output.bits), path.channels))),
        }
        super().__init__(path, ports | dict.fromkeys(STATUS_PINS, Out(1)))
        self.array = TriangularArray(path)

    def build(self, m: Module) -> None:
        path, timing, n = self.path, self.path.timing, self.path.channels
        m.submodules.flow = flow = Flow(path)
        m.submodules.array = array = self.array
        m.submodules.guard = guard = Guard(path)
        lines = [LineEnd(path) for _ in range(n)]

        # valid[t] is high t clocks after a sample was accepted.
        span = max(timing.status, timing.history_read + n, timing.new_weight)
        valid = delay_line(m, "valid", flow.accept, span, reset=True)
        drive(m, flow, in_valid=self.i.valid, finished=valid[timing.status], out_ready=self.o.ready)
        m.d.comb += [self.i.ready.eq(flow.in_ready), self.o.valid.eq(flow.out_valid)]

        x, x_clipped = self._front_end(m, valid[1])
        x = [delayed(m, f"x_skew_{i}", x[i], timing.x - timing.front_end + i) for i in range(n)]
        gains, gain_square = self._step(m, valid, x, [line.y for line in lines])

        events = C(0, len(Event))
        for i, line in enumerate(lines):
            m.submodules[f"line_{i}"] = line
            drive(m, line, sum=array.sum[i], flags=array.flags[i], store=valid[timing.y + i])
            drive(m, line, recall=valid[timing.history_read + i], gain=gains[i])
            drive(m, line, fetch=flow.fetch, events_in=events)
            events = line.events_out
            m.d.comb += [
                array.x[i].eq(x[i]),
                array.z[i].eq(line.z),
                array.leak[i].eq(line.leak),
                self.o.payload[i].eq(line.result),
            ]

        drive(m, guard, store=valid[timing.status], events=events)
        drive(m, guard, recall=valid[timing.new_weight - RESTART_LEAD], gain_square=gain_square)
        drive(m, array, command=guard.command, gain_square=gain_square)

        x_clipped = delayed(m, "x_clipped", x_clipped, timing.status - timing.front_end)
        status = {
            Status.SATURATED: events[Event.SATURATED] | x_clipped,
            Status.RESTARTED: delayed(m, "reloaded", guard.reloaded, timing.status - timing.x),
            Status.LEAKING: events[Event.LEAKING],
        }
        word = Cat(status[flag] for flag in Status)
        reader = history(m, "status", word, valid[timing.status], timing.capacity)
        for pin, flag in zip(STATUS_PINS, reader("output", flow.fetch, 0), strict=True):
            m.d.comb += getattr(self, pin).eq(flag & flow.out_valid)

    def _front_end(self, m: Module, valid: Value) -> tuple[list[Value], Value]:
        """The input register and DC removal. Returns x, and whether any channel clipped."""
        samples = [stage(m, f"sample_{i}", sample) for i, sample in enumerate(self.i.payload)]
        if not self.path.spec.remove_dc:
            return samples, C(0)
        m.submodules.dc_gear = gear = DcGear(self.path)
        drive(m, gear, valid=valid)
        removers = [DcRemover(self.path) for _ in samples]
        for i, (remover, sample) in enumerate(zip(removers, samples, strict=True)):
            m.submodules[f"dc_{i}"] = remover
            drive(m, remover, valid=valid, gear=gear.gear, sample=sample)
        return [remover.x for remover in removers], Cat(each.clipped for each in removers).any()

    def _step(
        self, m: Module, valid: list[Value], x: list[Value], y: list[Value]
    ) -> tuple[list[Value], Value]:
        """The gain when each line needs it, and its square when the first cell does."""
        path, timing, step = self.path, self.path.timing, self.path.step
        if step.normaliser is None:
            return [C(step.gain)] * path.channels, C(step.gain**2)
        m.submodules.step = unit = StepNormaliser(path, step.normaliser)
        drive(m, unit, x_valid=valid[timing.x], y_valid=valid[timing.y])
        drive(m, unit, recall=valid[timing.history_read])
        m.d.comb += [port.eq(value) for port, value in zip([*unit.x, *unit.y], x + y, strict=True)]
        square = (unit.gain * unit.gain)[: step.gain_square_bits]
        return (
            delay_line(m, "gains", unit.gain, path.channels - 1),
            delayed(m, "gain_squares", square, path.stages.scale),
        )
