"""DC removal."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.arithmetic import overflows, saturated
from decorrgen.hdl.block import Block, LineBlock, wire
from decorrgen.hdl.ring import Ring
from decorrgen.spec import Datapath
from decorrgen.spec.datapath import DC_FIRST_CHANGE, DC_FIRST_SHIFT


def _first_gear(path: Datapath) -> int:
    return path.dc_shift - DC_FIRST_SHIFT


def _gear_shape(path: Datapath) -> range:
    return range(max(_first_gear(path) + 1, 2))


class DcGear(Block):
    """The pace of the DC estimates: fast after reset, halving as the sample count doubles."""

    kind = "gear"

    def __init__(self, path: Datapath) -> None:
        ports = {"coming": In(1), "gear": Out(_gear_shape(path), init=_first_gear(path))}
        super().__init__(path, ports)

    def build(self, m: Module) -> None:
        count_range = range(DC_FIRST_CHANGE << _first_gear(self.path))
        # It counts a sample before its turn: a correction is geared a sample before it is added.
        count = Signal(count_range)
        last_in_gear = Signal(count_range, init=DC_FIRST_CHANGE - 1)
        with m.If(self.coming & self.gear.any()):
            m.d.sync += count.eq(count + 1)
            with m.If(count == last_in_gear):
                m.d.sync += [self.gear.eq(self.gear - 1), last_in_gear.eq(Cat(1, last_in_gear))]


class DcRemover(LineBlock):
    """Each channel of a line less its DC estimate, one clock later.

    The estimate integrates the output. `coming` is due two clocks before each `sample`.
    """

    name = "dc"

    def __init__(self, path: Datapath, line: range) -> None:
        ports = {
            "coming": In(1),
            "gear": In(_gear_shape(path)),
            "sample": In(signed(path.input.bits)),
            "x": Out(signed(path.x.bits)),
            "clipped": Out(1),
        }
        super().__init__(path, line, ports)

    def build(self, m: Module) -> None:
        path = self.path
        # One bit of headroom: the delayed loop can overshoot full scale, by less than half.
        estimate = Signal(signed(path.x.bits + 1 + path.dc_shift))
        correction = Signal(signed(path.x.bits + _first_gear(path)))
        ring = Ring(path, self.kind_of("offsets"), [estimate, correction, self.x], self.width)
        turn, (old_estimate, old_correction, old_x) = ring.build(m, self.coming)
        sample = self.sample.shift_left(path.dc_extra_bits)
        centred = wire(m, "centred", sample - old_estimate.shift_right(path.dc_shift))
        with m.If(turn):
            m.d.sync += [
                self.x.eq(saturated(centred, path.x.bits)),
                self.clipped.eq(overflows(centred, path.x.bits)),
                correction.eq(old_x << self.gear),
                estimate.eq(old_estimate + old_correction),
            ]
