"""From the input port to the start of a line."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.block import LineBlock
from decorrgen.spec import Datapath


class Inlet(LineBlock):
    """Takes a line's channels while `load` is high, and shows the next after each `shift`."""

    name = "inlet"

    def __init__(self, path: Datapath, line: range) -> None:
        sample = signed(path.input.bits)
        ports = {"samples": In(sample).array(len(line)), "load": In(1), "shift": In(1)}
        super().__init__(path, line, ports | {"sample": Out(sample)})

    def build(self, m: Module) -> None:
        bits = len(self.sample)
        waiting = Signal(self.width * bits, reset_less=True)
        m.d.comb += self.sample.eq(waiting[:bits])
        if self.width == 1:
            m.d.sync += waiting.eq(self.samples[0])
            return
        with m.If(self.load):
            m.d.sync += waiting.eq(Cat(self.samples))
        with m.Elif(self.shift):
            m.d.sync += waiting.eq(Cat(waiting[bits:], self.samples[-1]))
