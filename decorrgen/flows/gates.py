"""A mapped netlist against the golden model."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from decorrgen.errors import CheckError
from decorrgen.flows.cache import cached
from decorrgen.signals import stress_signal
from decorrgen.sim import toolchain
from decorrgen.sim.bench import TRANSCRIPT, Design, Outcome, Window, bench_sources
from decorrgen.sim.bulk import BulkBench
from decorrgen.sim.compare import Verdict, check
from decorrgen.sim.plan import Plan, Segment
from decorrgen.spec import Datapath, Spec


def simulate_gates(spec: Spec, files: Mapping[str, str], samples: int, seed: int) -> Verdict:
    """On Icarus, in which every register starts unknown and an unknown output is a mismatch."""
    path = spec.datapath
    signal = stress_signal(path.channels, path.input, samples, seed)
    plan = Plan("the netlist", (Segment(signal),), stalls=True, seed=seed)
    bench = _CachedBench(Design(spec.name, files, probe=None), path)
    return check(spec, bench, plan, state=False)


class _CachedBench:
    """Keeps what the netlist did, never a verdict: the comparison is made afresh each time."""

    def __init__(self, design: Design, path: Datapath) -> None:
        self._design, self._path = design, path

    def run(self, plan: Plan, window: Window | None = None) -> Outcome:
        design, path, icarus = self._design, self._path, toolchain.require("icarus")

        def simulate(scratch: Path) -> None:
            outcome = BulkBench(icarus, design, path, scratch).run(plan)
            if outcome.crash:
                raise CheckError(outcome.crash)
            shutil.move(outcome.transcript, scratch / TRANSCRIPT)

        files = {
            name: text.encode() for name, text in bench_sources(design, path, "bulk.v").items()
        }
        files["stimulus"] = b"".join(map(bytes, plan.segments[0].packed(path, plan.seed)))
        entry = cached(files, [icarus.version, plan.seed, plan.stalls], simulate, [TRANSCRIPT])
        return Outcome(entry.folder / TRANSCRIPT, None, None)
