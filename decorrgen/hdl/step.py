"""The normalised step, (34) to (36) of Douglas and Cichocki."""

from amaranth import C, Module, Signal, signed
from amaranth.lib.wiring import In, Out

from decorrgen.fixedpoint import Format, Rounding
from decorrgen.hdl.arithmetic import rounded
from decorrgen.hdl.block import Block, counter, delayed, drive, stage, wire
from decorrgen.hdl.root import square_root
from decorrgen.spec import Datapath
from decorrgen.spec.step import Normaliser, PowerPath


class PowerMeter(Block):
    """The smoothed power of a vector, and its square root once an interval.

    Element i arrives i clocks after element 0, and `valid` comes with element 0.
    """

    def __init__(
        self, path: Datapath, kind: str, normaliser: Normaliser, power: PowerPath, fmt: Format
    ) -> None:
        self.kind = kind
        self._normaliser, self._power, self._format = normaliser, power, fmt
        ports = {
            "valid": In(1),
            "element": In(signed(fmt.bits)).array(path.channels),
            "rms": Out(power.root_bits),
            "done": Out(1),
        }
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        power, shift = self._power, self._normaliser.smoothing_shift
        total = C(0)
        for i, element in enumerate(self.element):
            coarse = rounded(element, self._format.frac - power.operand.frac, Rounding.FLOOR)
            square = stage(m, f"square_{i}", (coarse * coarse)[:-1])
            total = stage(m, f"total_{i}", (total + square)[: power.bits])
        total_valid = delayed(m, "squaring", self.valid, 1 + self.path.channels, reset=True)

        smoothed = Signal(power.bits + shift, init=power.initial << shift)
        beta = smoothed[shift:]
        excess = wire(m, "excess", total - beta)
        with m.If(total_valid):
            m.d.sync += smoothed.eq(smoothed + excess * self._normaliser.smoothing_mantissa)

        interval = self.path.spec.step.interval
        due = total_valid & (counter(m, "position", total_valid, interval) == interval - 1)
        start = stage(m, "start", due, reset=True)
        root, done = square_root(m, start, beta, None, power.root_bits)
        m.d.comb += [self.rms.eq(root), self.done.eq(done)]


class StepNormaliser(Block):
    """The gain sqrt(eta / eta_max), for eta = eta0 / (delta + rms_x (1 + rms_y)).

    A result waits until the update it belongs to is `recall`ed, however the input stalls.
    """

    kind = "step"

    def __init__(self, path: Datapath, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        ports = {
            "x_valid": In(1),
            "x": In(signed(path.x.bits)).array(path.channels),
            "y_valid": In(1),
            "y": In(signed(path.output.bits)).array(path.channels),
            "recall": In(1),
            "gain": Out(path.step.gain_bits, init=path.step.gain),
        }
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        path, normaliser = self.path, self._normaliser
        m.submodules.power_x = meter_x = PowerMeter(
            path, "xpower", normaliser, normaliser.x, path.x
        )
        m.submodules.power_y = meter_y = PowerMeter(
            path, "ypower", normaliser, normaliser.y, path.output
        )
        for meter, valid, vector in (
            (meter_x, self.x_valid, self.x),
            (meter_y, self.y_valid, self.y),
        ):
            drive(m, meter, valid=valid)
            m.d.comb += [port.eq(value) for port, value in zip(meter.element, vector, strict=True)]

        x_ready, y_ready = path.stages.roots
        both_done = meter_x.done if x_ready > y_ready else meter_y.done
        level = stage(m, "level", meter_x.rms * (meter_y.rms + (1 << normaliser.y.operand.frac)))
        divisor = stage(m, "divisor", normaliser.delta + level[normaliser.divisor_shift :])
        start = delayed(m, "dividing", both_done, 2, reset=True)
        gain, _ = square_root(m, start, C(normaliser.numerator), divisor, path.step.gain_bits)

        interval = path.spec.step.interval
        position = counter(m, "position", self.recall, interval, first=2)
        with m.If(self.recall & (position == 0)):
            m.d.sync += self.gain.eq(gain)
