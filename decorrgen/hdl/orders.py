"""A command's way through the core, which is a sample's way.

In a full array it travels between the samples, and so holds none up. In a folded one the state is
to be had only a turn at a time, and the command takes the place of a sample.
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Value

from decorrgen.hdl.block import drive, select, stage
from decorrgen.hdl.control import Control
from decorrgen.hdl.timeline import Timeline
from decorrgen.spec.registers import Order


class Orders:
    """Strobes for the command that was granted at time 0.

    What it loads is there for a sample accepted at time 0, and what it saves includes that sample.
    """

    def __init__(self, m: Module, control: Control, granted: Value) -> None:
        self._m, self.control, path = m, control, control.path
        self.time = Timeline(m, granted, path.timing.settled + 1, "order_")
        recall = path.stages.recall
        saves = control.order[Order.SNAPSHOT]
        counted = (self.time.at(recall) & ~saves) | (self.time.at(recall + 1) & saves)
        drive(m, control, granted=granted, counted=counted, done=self.time.at(path.timing.settled))

    def strobe(self, orders: Sequence[Order], time: int, clocks: int = 1) -> Value:
        """High for `clocks` clocks from `time` on, if the command is one of these."""
        wanted = Cat(self.control.order[order] for order in orders).any()
        name = f"{orders[0].name.lower()}_from_{time}"
        return stage(self._m, name, self.time.during(time - 1, clocks) & wanted, reset=True)

    def serve(self, name: str, blocks: Sequence[Any]) -> None:
        """Connect the buffer's array `name`, which has a word for each channel, or just one.

        `blocks` hold them, a line each.
        """
        m, control, width = self._m, self.control, self.control.path.layout.width
        channels = range(control.path.channels if name == "dc" else 1)
        line, turn = (
            stage(
                m,
                f"{name}_{label}",
                select(control.column, [divmod(i, width)[part] for i in channels]),
            )
            for part, label in enumerate(("line", "turn"))
        )
        write = getattr(control, f"write_{name}")
        for index, block in enumerate(blocks):
            chosen = stage(m, f"{name}_write_{index}", write & (line == index), reset=True)
            drive(m, block.buffer, clear=control.clear, write=chosen, data=control.data)
            if "address" in block.buffer.signature.members:
                drive(m, block.buffer, address=turn)
        word = stage(m, f"{name}_word", select(line, [block.buffered for block in blocks]))
        drive(m, control, **{f"read_{name}": word})
