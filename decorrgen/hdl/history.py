"""A memory of recent samples."""

from collections.abc import Callable

from amaranth import Module, Value
from amaranth.lib.memory import Memory

from decorrgen.hdl.block import counter

Reader = Callable[[str, Value, int], Value]


def history(m: Module, name: str, word: Value, write: Value, depth: int) -> Reader:
    """Keep the last `depth` words written. Returns a function that adds a reader.

    A reader's k-th read returns, one clock later, word k - `lag`, and holds it until the next
    read. Counting samples instead of clocks is what makes the core indifferent to stalls. Words
    from before the first write are undefined, and the caller ignores them.
    """
    depth = max(depth, 2)
    m.submodules[name] = memory = Memory(shape=len(word), depth=depth, init=[])
    port = memory.write_port()
    port.addr.name = port.data.name = port.en.name = ""
    m.d.comb += [
        port.addr.eq(counter(m, f"{name}_write_address", write, depth)),
        port.data.eq(word),
        port.en.eq(write),
    ]

    def reader(purpose: str, read: Value, lag: int) -> Value:
        port = memory.read_port()
        port.addr.name, port.data.name, port.en.name = "", f"{name}_{purpose}", ""
        m.d.comb += [
            port.addr.eq(counter(m, f"{name}_{purpose}_address", read, depth, first=-lag)),
            port.en.eq(read),
        ]
        return port.data

    return reader
