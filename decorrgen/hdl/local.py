"""The local rule as a streaming core."""

from amaranth import C, Cat, Module, Value, signed
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.array import PASS_STROBES, TriangularArray, weight_names
from decorrgen.hdl.block import Block, delay_line, delayed, drive, stage
from decorrgen.hdl.buffer import LineBuffer
from decorrgen.hdl.bus import members_for, pass_through
from decorrgen.hdl.control import Control
from decorrgen.hdl.dc import DcGear, DcRemover
from decorrgen.hdl.flow import Flow
from decorrgen.hdl.guard import Guard
from decorrgen.hdl.history import queue
from decorrgen.hdl.line import Event, LineEnd
from decorrgen.hdl.link import Flag
from decorrgen.hdl.orders import Orders
from decorrgen.hdl.passes import Passes
from decorrgen.hdl.step import PowerMeter, StepNormaliser, StepSetting
from decorrgen.hdl.timeline import Timeline
from decorrgen.spec import Datapath, Spec
from decorrgen.spec.registers import Order
from decorrgen.spec.status import STATUS_PINS
from decorrgen.spec.step import Normaliser
from decorrgen.spec.timing import PRODUCT, STATE_LEAD, Phase


def state_names(path: Datapath) -> list[str]:
    """W's upper triangle by rows, then any smoothed powers, as paths in the core's Verilog."""
    powers = [f"power_{name}.smoothed" for name in "xy" if path.step.normaliser]
    return [f"array.{name}" for name in weight_names(path)] + powers


class Decorrelator(Block):
    """y = W x, W += eta (I - y y^T), on streams of one sample of every channel.

    The status outputs describe the sample on offer, and are low when there is none. `freeze` and
    `i_last` come with `i`, and `o_last` with `o`.
    """

    kind = "core"

    def __init__(self, spec: Spec) -> None:
        path = spec.datapath
        ports = {
            "i": In(stream.Signature(data.ArrayLayout(signed(path.input.bits), path.channels))),
            "o": Out(stream.Signature(data.ArrayLayout(signed(path.output.bits), path.channels))),
        }
        if spec.ports.tuser:
            ports["freeze"] = In(1)
        if spec.ports.tlast:
            ports |= {"i_last": In(1), "o_last": Out(1)}
        super().__init__(path, ports | members_for(path.interface.status + path.interface.bus))
        self.array = TriangularArray(path)
        self.meters: list[PowerMeter] = []

    def state(self) -> list[Value]:
        """What `state_names` names, once the core has been elaborated."""
        return [*self.array.weights(), *(meter.smoothed for meter in self.meters)]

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
        self.orders = self._add_control() if self.path.controlled else None
        self._ignored = (
            self.time.carry("ignored", core.freeze) if self.path.spec.ports.tuser else None
        )
        self._fresh_rows = self._order_passes() if self.layout.multipass else None

    def connect(self) -> None:
        m, core, flow, array, stages = self.m, self.core, self.flow, self.array, self.stages
        drive(m, flow, in_valid=core.i.valid, out_ready=core.o.ready)
        drive(m, flow, finished=self.time.at(stages.status))
        m.d.comb += [core.i.ready.eq(flow.in_ready), core.o.valid.eq(flow.out_valid)]

        self._feed()
        drive(m, array.control, turn=self._slot(stages.z + Phase.TURN, self.layout.turns))
        drive(m, array.control, command=self.guard.command)
        if not (self.layout.is_full or self.layout.multipass):
            drive(m, array.control, start=self._slot(stages.z, 1))
        events = self._end_lines()
        drive(m, self.guard, store=self.time.at(stages.status), events=events)
        drive(m, self.guard, recall=self.time.at(stages.decision))
        if self._ignored:
            drive(m, self.guard, ignored=self._ignored(stages.decision + 2))
            drive(m, self.guard, events_ignored=self._ignored(stages.status))
        if self.path.step.varies:
            self._vary_step()
        else:
            drive(m, self.guard, gain_square=self.path.step.gain**2)
        self._report(events)

    def _add_control(self) -> Orders:
        m, core, stages = self.m, self.core, self.stages
        m.submodules.control = control = Control(self.path)
        pass_through(m, self.path.interface.bus, core, control)
        granted = control.request
        if self.path.commands_take_a_slot:
            drive(m, self.flow, request=control.request)
            granted = self.flow.granted
        orders = Orders(m, control, granted)

        delivered = Cat(getattr(core, pin) & core.o.ready for pin in STATUS_PINS)
        drive(m, control, entered=self.time.at(stages.recall), delivered=delivered)
        frozen = self.time.carry("frozen", control.frozen, stages.recall)
        drive(m, self.guard, frozen=frozen(stages.decision + 1))
        for port, commands in (
            ("save", [Order.SNAPSHOT]),
            ("load", [Order.LOAD_WEIGHTS, Order.LOAD]),
            ("restart_now", [Order.RESTART]),
        ):
            drive(m, self.guard, **{port: orders.strobe(commands, stages.decision)})
        drive(m, self.array, row=control.row, column=control.column)
        drive(
            m, self.array.buffer, clear=control.clear, write=control.write_weight, data=control.data
        )
        drive(m, control, read_weight=self.array.buffered)
        return orders

    def _slot(self, time: int, clocks: int) -> Value:
        """A strobe of each sample, and of each command."""
        if self.orders is None:
            return self.time.during(time, clocks)
        either = self.time.during(time - 1, clocks) | self.orders.time.during(time - 1, clocks)
        return stage(self.m, f"slot_from_{time}", either, reset=True)

    def _order_passes(self) -> list[Value]:
        """Returns the strobe of the rows that enter, by clocks after `recall`."""
        m, stages = self.m, self.stages
        m.submodules.passes = passes = Passes(self.path)
        begins, fresh = self.flow.accept, passes.fresh
        if self.orders:
            begins |= self.flow.granted
            fresh &= ~self.orders.time.during(stages.recall, self.layout.turns)
        drive(m, passes, accept=begins)
        lag = stages.z - stages.recall
        drive(m, self.array.control, start=delayed(m, "starts", passes.start, lag))
        for name in PASS_STROBES:
            strobe = delayed(m, f"{name}_delay", getattr(passes, name), lag - 1, reset=True)
            drive(m, self.array, **{name: strobe})
        return delay_line(m, "fresh_rows", fresh, stages.x - stages.recall, reset=True)

    def _entering(self, time: int, line: range) -> Value:
        """High for each of a line's channels on its way in, if channel 0 is there at `time`."""
        if self._fresh_rows:
            return self._fresh_rows[time - self.stages.recall]
        return self._leaving(time, line)

    def _leaving(self, time: int, line: range) -> Value:
        return self.time.during(time + line.start, len(line))

    def _feed(self) -> None:
        """The input registers, the wait for z to get ahead, and DC removal."""
        m, array, removes_dc = self.m, self.array, self.path.spec.remove_dc
        due = self.stages.x - removes_dc
        removers = self._dc_removers(due) if removes_dc else []
        restarted = delayed(m, "restarts", self.guard.restarted, Phase.SUM - Phase.COMMAND)
        for index, line in enumerate(self.layout.lines):
            x = self._buffer(index, line, due)
            flags = (restarted if index == 0 else C(0)) << Flag.RESTARTED
            if removes_dc:
                drive(m, dc := removers[index], sample=x)
                clipped = delayed(m, f"clipped_{index}", dc.clipped, Phase.SUM - Phase.X)
                x, flags = dc.x, flags | clipped << Flag.CLIPPED
            m.d.comb += [array.x[index].eq(x), array.flags[index].eq(flags)]

    def _dc_removers(self, due: int) -> list[DcRemover]:
        m, path, orders, lines = self.m, self.path, self.orders, self.layout.lines
        m.submodules.dc_gear = gear = DcGear(path)
        counted = self.time.at(due - 1)
        drive(m, gear, coming=counted & ~self._ignored(due - 1) if self._ignored else counted)
        gears = delay_line(m, "gears", gear.gear, lines[-1].start)
        removers = [DcRemover(path, line) for line in lines]
        for index, (line, dc) in enumerate(zip(lines, removers, strict=True)):
            m.submodules[f"dc_{index}"] = dc
            turn = due + line.start
            coming = self._entering(due - STATE_LEAD, line)
            ignored = [self._ignored(turn)] if self._ignored else []
            if orders:
                # With no slot of its own, a load comes just ahead of the sample that is to see it.
                load = orders.strobe([Order.LOAD], turn - 1 - self.layout.is_full, len(line))
                drive(m, dc, load=load, save=orders.strobe([Order.SNAPSHOT], turn + 1, len(line)))
                if path.commands_take_a_slot:
                    coming |= orders.time.during(turn - STATE_LEAD, len(line))
                    ignored.append(orders.time.during(turn, len(line)))
            drive(m, dc, coming=coming, gear=gears[line.start])
            if ignored:
                drive(m, dc, ignored=Cat(ignored).any())
        if orders:
            drive(m, gear, settle=orders.strobe([Order.LOAD], due - 1))
            orders.serve("dc", removers)
        return removers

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

    def _vary_step(self) -> None:
        m, path, lines = self.m, self.path, self.layout.lines
        normaliser = path.step.normaliser
        m.submodules.step = step = self._normalise(normaliser) if normaliser else StepSetting(path)
        drive(m, step, recall=self.time.at(self.stages.recall))
        if self.orders:
            drive(m, step, setting=self.orders.control.step)
        gains = delay_line(m, "gains", step.minus_gain, lines[-1].start)
        for line, end in zip(lines, self.ends, strict=True):
            drive(m, end, minus_gain=gains[line.start])
        drive(m, self.guard, gain_square=step.gain_square)
        drive(m, self.array, gain_square=delayed(m, "gain_square", step.gain_square, 1))

    def _normalise(self, normaliser: Normaliser) -> StepNormaliser:
        m, path, stages, lines = self.m, self.path, self.stages, self.layout.lines
        self.core.meters = meters = []
        for name, power, fmt, time, vector in (
            ("x", normaliser.x, path.x, stages.x_out, [column.x for column in self.array.result]),
            ("y", normaliser.y, path.output, stages.y, [end.y for end in self.ends]),
        ):
            meter = PowerMeter(path, f"{name}power", normaliser, power, fmt)
            m.submodules[f"power_{name}"] = meter
            m.d.comb += [port.eq(value) for port, value in zip(meter.element, vector, strict=True)]
            for port, line in zip(meter.first, lines, strict=False):
                m.d.comb += port.eq(self.time.at(time + PRODUCT + line.start))
            summed = time + PRODUCT + path.channels
            drive(m, meter, summed=self.time.at(summed))
            if self._ignored:
                drive(m, meter, ignored=self._ignored(summed))
            if orders := self.orders:
                drive(m, meter, load=orders.strobe([Order.LOAD], summed))
                drive(m, meter, save=orders.strobe([Order.SNAPSHOT], summed + 1))
                orders.serve(f"power_{name}", [meter])
            meters.append(meter)

        step = StepNormaliser(path, normaliser)
        slower = meters[stages.roots.index(max(stages.roots))]
        drive(m, step, rms_x=meters[0].rms, rms_y=meters[1].rms, measured=slower.done)
        return step

    def _report(self, events: Value) -> None:
        m, core, status = self.m, self.core, self.stages.status
        word = events[: len(STATUS_PINS)]
        if self.path.spec.ports.tlast:
            word = Cat(word, self.time.carry("last", core.i_last)(status))
        fetched = queue(
            *(m, self.path, "statuses", word),
            write=self.time.at(status),
            read=self.flow.fetch,
            depth=self.path.timing.capacity,
        )
        for pin, flag in zip((*STATUS_PINS, "o_last"), fetched, strict=False):
            m.d.comb += getattr(core, pin).eq(flag & self.flow.out_valid)
