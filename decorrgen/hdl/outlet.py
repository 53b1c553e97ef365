"""From a line's results to the output port."""

from amaranth import Cat, Module, Signal, signed
from amaranth.lib.wiring import In, Out

from decorrgen.hdl.block import LineBlock, split
from decorrgen.hdl.history import queue
from decorrgen.spec import Datapath


class Outlet(LineBlock):
    """Collects a line's channels of y, and holds them until the sink takes them.

    `store` comes with each `y`, and `complete` a clock after the last of several. `fetch` moves
    the next sample to `result`.
    """

    name = "outlet"

    def __init__(self, path: Datapath, line: range) -> None:
        y = signed(path.output.bits)
        inputs = dict.fromkeys(("store", "complete", "fetch"), In(1))
        super().__init__(path, line, {"y": In(y), **inputs, "result": Out(y).array(len(line))})

    def build(self, m: Module) -> None:
        timing = self.path.timing
        word, write = self.y, self.store
        if self.width > 1 or not timing.overlapped:
            collected = Signal(self.width * len(self.y), reset_less=True)
            with m.If(self.store):
                m.d.sync += collected.eq(Cat(collected[len(self.y) :], self.y))
            word, write = collected, self.complete
        if timing.overlapped:
            word = queue(
                *(m, self.path, self.kind_of("results"), word),
                write=write,
                read=self.fetch,
                depth=timing.capacity,
            )
        m.d.comb += [
            port.eq(value) for port, value in zip(self.result, split(word, self.result), strict=True)
        ]
