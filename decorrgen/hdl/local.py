"""The local rule as a streaming core."""

from amaranth import C, Module, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.array import PASS_STROBES, TriangularArray
from decorrgen.hdl.block import Block, delay_line, delayed, drive
from decorrgen.hdl.buffer import LineBuffer
from decorrgen.hdl.dc import DcGear, DcRemover
from decorrgen.hdl.flow import Flow
from decorrgen.hdl.guard import Guard
from decorrgen.hdl.history import queue
from decorrgen.hdl.line import Event, LineEnd
from decorrgen.hdl.link import Flag
from decorrgen.hdl.passes import Passes
from decorrgen.hdl.step import PowerMeter, StepNormaliser
from decorrgen.hdl.timeline import Timeline
from decorrgen.spec import Spec
from decorrgen.spec.status import STATUS_PINS
from decorrgen.spec.step import Normaliser
from decorrgen.spec.timing import PRODUCT, STATE_LEAD, Phase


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
        _Wiring(m, self).connect()


class _Wiring:
    """Puts a core's blocks into its module, and tells each when its turn has come."""

    def __init__(self, m: Module, core: Decorrelator) -> None:
        self.m, self.core, self.path = m, core, core.path
        self.layout, self.stages = core.path.layout, core.path.stages
        m.submodules.flow = self.flow = Flow(self.path)
        m.submodules.array = self.array = core.array
        m.submodules.guard = self.guard = Guard(self.path)
        self.ends = [LineEnd(self.path, line) for line in self.layout.lines]
        self.time = Timeline(m, self.flow.accept, self.path.timing.cycles_per_sample)
        self._fresh_rows = self._order_passes() if self.layout.multipass else None

    def connect(self) -> None:
        m, core, flow, array, stages = self.m, self.core, self.flow, self.array, self.stages
        drive(m, flow, in_valid=core.i.valid, out_ready=core.o.ready)
        drive(m, flow, finished=self.time.at(stages.status))
        m.d.comb += [core.i.ready.eq(flow.in_ready), core.o.valid.eq(flow.out_valid)]

        self._feed()
        drive(m, array.control, turn=self.time.during(stages.z + Phase.TURN, self.layout.turns))
        drive(m, array.control, command=self.guard.command)
        if not (self.layout.is_full or self.layout.multipass):
            drive(m, array.control, start=self.time.at(stages.z))
        events = self._end_lines()
        drive(m, self.guard, store=self.time.at(stages.status), events=events)
        drive(m, self.guard, recall=self.time.at(stages.decision))
        if normaliser := self.path.step.normaliser:
            self._normalise(normaliser)
        else:
            drive(m, self.guard, gain_square=self.path.step.gain**2)
        self._report(events)

    def _order_passes(self) -> list[Value]:
        """Returns the strobe of the rows that enter, by clocks after `recall`."""
        m, stages = self.m, self.stages
        m.submodules.passes = passes = Passes(self.path)
        drive(m, passes, accept=self.flow.accept)
        lag = stages.z - stages.recall
        drive(m, self.array.control, start=delayed(m, "starts", passes.start, lag))
        for name in PASS_STROBES:
            strobe = delayed(m, f"{name}_delay", getattr(passes, name), lag - 1, reset=True)
            drive(m, self.array, **{name: strobe})
        return delay_line(m, "fresh_rows", passes.fresh, stages.x - stages.recall, reset=True)

    def _entering(self, time: int, line: range) -> Value:
        """High for each of a line's channels on its way in, if channel 0 is there at `time`."""
        if self._fresh_rows:
            return self._fresh_rows[time - self.stages.recall]
        return self._leaving(time, line)

    def _leaving(self, time: int, line: range) -> Value:
        return self.time.during(time + line.start, len(line))

    def _feed(self) -> None:
        """The input registers, the wait for z to get ahead, and DC removal."""
        m, path, array, stages = self.m, self.path, self.array, self.stages
        due = stages.x - path.spec.remove_dc
        if path.spec.remove_dc:
            m.submodules.dc_gear = gear = DcGear(path)
            drive(m, gear, coming=self.time.at(due - 1))
            gears = delay_line(m, "gears", gear.gear, self.layout.lines[-1].start)
        restarted = delayed(m, "restarts", self.guard.restarted, Phase.SUM - Phase.COMMAND)

        for index, line in enumerate(self.layout.lines):
            x = self._buffer(index, line, due)
            flags = (restarted if index == 0 else C(0)) << Flag.RESTARTED
            if path.spec.remove_dc:
                m.submodules[f"dc_{index}"] = dc = DcRemover(path, line)
                drive(m, dc, coming=self._entering(due - STATE_LEAD, line), sample=x)
                drive(m, dc, gear=gears[line.start])
                clipped = delayed(m, f"clipped_{index}", dc.clipped, Phase.SUM - Phase.X)
                x, flags = dc.x, flags | clipped << Flag.CLIPPED
            m.d.comb += [array.x[index].eq(x), array.flags[index].eq(flags)]

    def _buffer(self, index: int, line: range, due: int) -> Value:
        """Connects a line to both ports. Returns its input, for channel 0 at time `due`."""
        m, core, taken, y = self.m, self.core, self.path.taken(line), self.stages.y
        m.submodules[f"buffer_{index}"] = buffer = LineBuffer(self.path, line)
        for channel, sample, result in zip(line, buffer.samples, buffer.results, strict=True):
            m.d.comb += [sample.eq(core.i.payload[channel]), core.o.payload[channel].eq(result)]
        drive(m, buffer, load=self.flow.vacant, take=self._entering(taken, line))
        drive(m, buffer, y=self.ends[index].y, store=self._leaving(y, line))
        drive(m, buffer, complete=self.time.at(y + line.stop), fetch=self.flow.fetch)
        return delayed(m, f"skew_{index}", buffer.sample, due - taken)

    def _end_lines(self) -> Value:
        """y, and its way back into the array. Returns the events of a whole sample."""
        m, array, stages = self.m, self.array, self.stages
        events = C(0, len(Event))
        for index, (line, end) in enumerate(zip(self.layout.lines, self.ends, strict=True)):
            m.submodules[f"line_{index}"] = end
            end.column = array.result[index]
            store = self._leaving(stages.y, line)
            drive(m, end, store=store, recall=self._entering(stages.recall, line), events_in=events)
            if len(line) > 1:
                drive(m, end, first=self.time.at(stages.y + line.start))
            m.d.comb += [array.z[index].eq(end.z), array.leak[index].eq(end.leak)]
            events = end.events_out
        return events

    def _normalise(self, normaliser: Normaliser) -> None:
        m, path, stages, lines = self.m, self.path, self.stages, self.layout.lines
        meters = []
        for name, power, fmt, time, vector in (
            ("x", normaliser.x, path.x, stages.x_out, [column.x for column in self.array.result]),
            ("y", normaliser.y, path.output, stages.y, [end.y for end in self.ends]),
        ):
            meter = PowerMeter(path, f"{name}power", normaliser, power, fmt)
            m.submodules[f"power_{name}"] = meter
            m.d.comb += [port.eq(value) for port, value in zip(meter.element, vector, strict=True)]
            for port, line in zip(meter.first, lines, strict=False):
                m.d.comb += port.eq(self.time.at(time + PRODUCT + line.start))
            drive(m, meter, summed=self.time.at(time + PRODUCT + path.channels))
            meters.append(meter)

        m.submodules.step = step = StepNormaliser(path, normaliser)
        slower = meters[stages.roots.index(max(stages.roots))]
        drive(m, step, rms_x=meters[0].rms, rms_y=meters[1].rms, measured=slower.done)
        drive(m, step, recall=self.time.at(stages.recall))
        gains = delay_line(m, "gains", step.minus_gain, lines[-1].start)
        for line, end in zip(lines, self.ends, strict=True):
            drive(m, end, minus_gain=gains[line.start])
        drive(m, self.guard, gain_square=step.gain_square)
        drive(m, self.array, gain_square=delayed(m, "gain_square", step.gain_square, 1))

    def _report(self, events: Value) -> None:
        status = queue(
            *(self.m, self.path, "statuses", events[: len(STATUS_PINS)]),
            write=self.time.at(self.stages.status),
            read=self.flow.fetch,
            depth=self.path.timing.capacity,
        )
        for pin, flag in zip(STATUS_PINS, status, strict=True):
            self.m.d.comb += getattr(self.core, pin).eq(flag & self.flow.out_valid)
