"""A step that varies: by (34) to (36) of Douglas and Cichocki, or from the control port."""

from amaranth import C, Module, Mux, Signal, Value, signed
from amaranth.lib.wiring import In, Out

from decorrgen.fixedpoint import Format
from decorrgen.hdl.arithmetic import wrapped
from decorrgen.hdl.block import Block, counter, delayed, drive, held, stage, wire
from decorrgen.hdl.product import multiply, times
from decorrgen.hdl.root import root_of_quotient, square_root
from decorrgen.hdl.shadow import access, shadow
from decorrgen.spec import Datapath
from decorrgen.spec.step import SETTING_BITS, Normaliser, PowerPath
from decorrgen.spec.timing import PRODUCT


class PowerMeter(Block):
    """The smoothed power of a vector, and its square root once an interval.

    Channel i arrives i clocks after channel 0, on its line. `first` comes with the square of a
    line's first channel, and `summed` a clock after the square of the last line's last. `ignored`
    and `load` are due with `summed`, and `save` a clock later.
    """

    def __init__(
        self, path: Datapath, kind: str, normaliser: Normaliser, power: PowerPath, fmt: Format
    ) -> None:
        self.kind = kind
        self._normaliser, self._power, self._format = normaliser, power, fmt
        lines = len(path.layout.lines)
        ports = {
            "element": In(signed(fmt.bits)).array(lines),
            "first": In(1).array(0 if path.layout.is_full else lines),
            "summed": In(1),
            "rms": Out(power.root_bits),
            "done": Out(1),
        }
        if path.spec.ports.tuser:
            ports["ignored"] = In(1)
        if path.controlled:
            ports |= dict.fromkeys(("load", "save"), In(1))
            ports |= {"buffer": In(access(power.bits)), "buffered": Out(power.bits)}
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        power, shift = self._power, self._normaliser.smoothing_shift
        dropped = self._format.frac - power.operand.frac
        zeros = max(-dropped, 0)
        plan = self.path.square(power.operand.bits - zeros)
        total = C(0)
        for line, element in enumerate(self.element):
            coarse = element.shift_right(dropped + zeros)
            square = multiply(m, f"square_{line}", coarse, coarse, plan)[:-1].shift_left(2 * zeros)
            earlier, total = total, Signal(power.bits, name=f"total_{line}", reset_less=True)
            if self.first:
                earlier = Mux(self.first[line], earlier, total)
            m.d.sync += total.eq(earlier + square)

        self.smoothed = smoothed = Signal(
            power.bits + shift, name="smoothed", init=power.initial << shift
        )
        beta = smoothed[shift:]
        excess = wire(m, "excess", total - beta)
        learns = self.summed & ~self.ignored if self.path.spec.ports.tuser else self.summed
        if self.path.controlled:
            # A load may meet a sample and override it. So the first sample is left out either way.
            loaded = Signal()
            m.d.sync += loaded.eq((loaded | self.load) & ~self.summed)
            learns &= ~loaded
        with m.If(learns):
            m.d.sync += smoothed.eq(smoothed + times(excess, self._normaliser.smoothing_mantissa))
        if self.path.controlled:
            copy = shadow(m, self.path, "copy", self.buffer, beta, save=self.save, fetch=C(0))
            drive(m, self, buffered=copy)
            with m.If(self.load):
                m.d.sync += smoothed.eq(copy.shift_left(shift))

        interval = self.path.spec.step.interval
        due = self.summed & (counter(m, "position", self.summed, interval) == interval - 1)
        start = stage(m, "start", due, reset=True)
        root, done = square_root(m, start, beta, power.root_bits)
        m.d.comb += [self.rms.eq(root), self.done.eq(done)]


class StepNormaliser(Block):
    """The gain sqrt(eta / eta_max), for eta = eta0 / (delta + rms_x (1 + rms_y)).

    A result waits until the update it belongs to is `recall`ed, however the input stalls.
    `minus_gain` follows a clock later, and `gain_square` when the guard needs it. A signed
    multiplier takes -1 in a bit less than it takes 1.
    """

    kind = "step"

    def __init__(self, path: Datapath, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        ports = {
            "rms_x": In(normaliser.x.root_bits),
            "rms_y": In(normaliser.y.root_bits),
            "measured": In(1),
            "recall": In(1),
            "minus_gain": Out(signed(path.step.gain_bits)),
            "gain_square": Out(path.step.gain_square_bits),
            **({"setting": In(SETTING_BITS)} if path.controlled else {}),
        }
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        path, normaliser = self.path, self._normaliser
        y_factor = (self.rms_y + (1 << normaliser.y.operand.frac))[: normaliser.y_factor_bits]
        plan = path.product(len(self.rms_x) + 1, len(y_factor) + 1)
        level = multiply(m, "level", self.rms_x, y_factor, plan)[normaliser.divisor_shift : -2]
        divisor = stage(m, "divisor", normaliser.delta + level)
        coming = delayed(m, "measured_delay", self.measured, PRODUCT, reset=True)
        position = counter(m, "position", self.recall, path.spec.step.interval, first=1)
        refresh = wire(m, "refresh", self.recall & (position == 0))
        gain = self._gain(m, coming, divisor, refresh)
        minus_gain = wrapped(wire(m, "negated", -gain), len(gain))
        square = multiply(m, "square", minus_gain, minus_gain, path.square(len(gain)))

        with m.If(refresh):
            m.d.sync += self.minus_gain.eq(minus_gain)
        lag = path.stages.decision - path.stages.recall
        with m.If(delayed(m, "refreshing", refresh, lag, reset=True)):
            m.d.sync += self.gain_square.eq(square)

    def _gain(self, m: Module, coming: Value, divisor: Value, refresh: Value) -> Value:
        """The sample that refreshes the gain is also the one that begins the next."""
        step = self.path.step
        if step.setting is None:
            numerator = C(self._normaliser.numerator, step.numerator_bits)
            return root_of_quotient(m, coming, numerator, divisor, step.gain_bits)
        numerator = held(m, "code", self.setting, refresh).shift_left(step.setting.shift)
        gain = root_of_quotient(m, coming, numerator, divisor, step.gain_bits)
        return Mux(gain[-1], 1 << step.gain_frac, gain)


class StepSetting(Block):
    """A fixed step's gain, from the control port.

    A sample takes `setting` when it is `recall`ed, for the update that the next sample makes.
    `minus_gain` follows that one's `recall` by a clock, and `gain_square` when the guard needs it.
    """

    kind = "step"

    def __init__(self, path: Datapath) -> None:
        ports = {
            "setting": In(path.step.gain_frac),
            "recall": In(1),
            "minus_gain": Out(signed(path.step.gain_bits)),
            "gain_square": Out(path.step.gain_square_bits),
        }
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        path = self.path
        in_use = held(m, "in_use", held(m, "next", -self.setting, self.recall), self.recall)
        square = multiply(m, "square", in_use, in_use, path.square(len(in_use)))
        lag = path.stages.decision - path.stages.recall - PRODUCT
        drive(m, self, minus_gain=in_use, gain_square=delayed(m, "squares", square, lag))
