"""A mapped netlist against the golden model."""

from collections.abc import Mapping

from decorrgen.signals import stress_signal
from decorrgen.sim import toolchain
from decorrgen.sim.bench import Design, scratch_folder
from decorrgen.sim.bulk import BulkBench
from decorrgen.sim.compare import Verdict, check
from decorrgen.sim.plan import Plan, Segment
from decorrgen.spec import Spec


def simulate_gates(spec: Spec, files: Mapping[str, str], samples: int, seed: int) -> Verdict:
    """On Icarus, in which every register starts unknown and an unknown output is a mismatch."""
    path = spec.datapath
    signal = stress_signal(path.channels, path.input, samples, seed)
    plan = Plan("the netlist", (Segment(signal),), stalls=True, seed=seed)
    design = Design(spec.name, files, shows_weights=False)
    with scratch_folder() as scratch:
        bench = BulkBench(toolchain.require("icarus"), design, path, scratch)
        return check(spec, bench, plan, weights=False)
