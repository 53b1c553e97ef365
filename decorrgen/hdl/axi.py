"""The AXI4-Stream ports of the exported core."""

from amaranth import Module
from amaranth.lib.wiring import In, Member, Out

from decorrgen.hdl.block import Block
from decorrgen.hdl.local import Decorrelator
from decorrgen.spec import Datapath, Spec
from decorrgen.spec.status import STATUS_PINS


def axi_ports(path: Datapath) -> dict[str, Member]:
    return {
        "s_axis_tdata": In(path.channels * 8 * path.input.bytes),
        "s_axis_tvalid": In(1),
        "s_axis_tready": Out(1),
        "m_axis_tdata": Out(path.channels * 8 * path.output.bytes),
        "m_axis_tvalid": Out(1),
        "m_axis_tready": In(1),
        **dict.fromkeys(STATUS_PINS, Out(1)),
    }


class AxiStreamTop(Block):
    """Adaptive decorrelator: y = W x, W += eta (I - y y^T), with AXI4-Stream ports.

    A transfer is one sample of every channel, channel 0 in the low bits, each padded to whole
    bytes. Input padding is ignored and outputs are sign-extended. `rst` is synchronous and active
    high; one clock of it is enough. The status pins describe the sample on `m_axis_tdata`.
    """

    kind = ""

    def __init__(self, spec: Spec) -> None:
        self.core = Decorrelator(spec)
        super().__init__(self.core.path, axi_ports(self.core.path))

    def build(self, m: Module) -> None:
        m.submodules.core = core = self.core
        for i in range(self.path.channels):
            m.d.comb += [
                core.i.payload[i].eq(self.s_axis_tdata.word_select(i, 8 * self.path.input.bytes)),
                self.m_axis_tdata.word_select(i, 8 * self.path.output.bytes).eq(core.o.payload[i]),
            ]
        m.d.comb += [
            core.i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(core.i.ready),
            self.m_axis_tvalid.eq(core.o.valid),
            core.o.ready.eq(self.m_axis_tready),
            *(getattr(self, pin).eq(getattr(core, pin)) for pin in STATUS_PINS),
        ]
