"""Choosing a simulator, and getting benches for it."""

from dataclasses import dataclass
from pathlib import Path

from decorrgen.errors import InputError
from decorrgen.hdl import export_verilog
from decorrgen.sim import toolchain
from decorrgen.sim.bench import Bench, Design
from decorrgen.sim.builtin import AmaranthBench
from decorrgen.sim.bulk import BulkBench
from decorrgen.sim.handshake import CocotbBench
from decorrgen.spec import Datapath, Spec

BUILTIN = "amaranth"
FALLBACK_NOTE = (
    "no Verilog simulator is installed, so Amaranth's own ran: it is slow, and it simulates the "
    "design, not the exported Verilog. `decorrgen tools install` gets Verilator"
)

# Cell-clocks that each simulator gets through in a few seconds.
_BUDGETS = {"verilator": 2e8, "icarus": 1e5, BUILTIN: 3e4}
_CELLS_OF_OVERHEAD = 12
MOST_DEFAULT_SAMPLES = 200_000


def fewest_samples(path: Datapath) -> int:
    """Enough to see the weights adapt."""
    return 200 + 2 * (path.update_delay + path.spec.step.interval)


@dataclass(frozen=True)
class Simulator:
    tool: toolchain.Tool | None
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else BUILTIN

    def default_samples(self, path: Datapath) -> int:
        """A few seconds' worth, if that is enough."""
        # A channel that waits in a line's buffer takes about as long to simulate as a cell.
        parts = path.layout.cells + path.layout.width - 1 + _CELLS_OF_OVERHEAD
        work = parts * path.timing.cycles_per_sample
        budget = min(int(_BUDGETS[self.name] / work), MOST_DEFAULT_SAMPLES)
        return max(budget, fewest_samples(path))

    def design(self, spec: Spec) -> Design:
        return Design(spec.name, export_verilog(spec) if self.tool else {})

    def bulk_bench(self, design: Design, path: Datapath, scratch: Path) -> Bench:
        return (
            BulkBench(self.tool, design, path, scratch)
            if self.tool
            else AmaranthBench(path, scratch)
        )

    def handshake_bench(self, design: Design, path: Datapath, scratch: Path) -> Bench:
        return (
            CocotbBench(self.tool, design, path, scratch)
            if self.tool
            else AmaranthBench(path, scratch)
        )


def choose_simulator(name: str) -> Simulator:
    if name == BUILTIN:
        return Simulator(None)
    if name in toolchain.RECIPES:
        return Simulator(toolchain.require(name))
    if name != "auto":
        raise InputError(f"the simulator must be auto, {', '.join(_BUDGETS)}; not {name!r}")
    tool = next(filter(None, map(toolchain.find, toolchain.RECIPES)), None)
    return Simulator(tool, () if tool else (FALLBACK_NOTE,))
