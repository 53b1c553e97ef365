"""`synth`: resources and clock rate from real flows."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from decorrgen.api.inputs import Overrides
from decorrgen.errors import CheckError, InputError
from decorrgen.flows import asic
from decorrgen.flows.core import implement_core, largest_that_fits, sure_overflows
from decorrgen.flows.gates import simulate_gates
from decorrgen.flows.parts import PARTS, Part
from decorrgen.flows.result import Measurement, Use, overflows
from decorrgen.hdl import export_verilog
from decorrgen.reading import read_at_most
from decorrgen.sim import toolchain
from decorrgen.sim.bench import Design
from decorrgen.sim.budget import fewest_samples
from decorrgen.spec import Spec, SpecSource, load_spec, read_keys

ASIC = "asic"
TARGETS = (*PARTS, ASIC)
MAX_GATE_SAMPLES = 1_000_000
MAX_SEED = 2**31 - 1
NO_TIMER_NOTE = "OpenSTA's `sta` is not on PATH, so there is no timing or power (Debian: opensta)"


@dataclass(frozen=True, kw_only=True)
class SynthResult(Measurement):
    passed: bool
    target: str
    cells: int
    cycles_per_sample: int
    samples_per_second: float | None
    samples: int | None = None  # of the gate-level simulation
    mismatches: int | None = None
    failure: str | None = None
    notes: list[str] = field(default_factory=list)


def synth(
    spec: SpecSource,
    target: str,
    *,
    liberty: str | os.PathLike[str] | None = None,
    samples: int | None = None,
    seed: int = 0,
    overrides: Overrides = None,
) -> SynthResult:
    """Synthesise the core for `target`; then place and route it, or for an ASIC, simulate it.

    A missed `array.clock` or a mismatch is returned with `passed` false. A core that does not fit
    raises `CheckError`, which says what overflowed and which `array.cells` would fit.
    """
    target, keys = check_flow(target, liberty, samples, seed), read_keys(spec, overrides)
    if liberty is None:
        return _for_fpga(keys, PARTS[target], seed)
    return _for_asic(load_spec(keys), Path(liberty), samples, seed)


def check_flow(
    target: str, liberty: str | os.PathLike[str] | None, samples: int | None, seed: int
) -> str:
    """Returns the target's own name."""
    target = target.strip().lower()
    if target not in TARGETS:
        raise InputError(f"the target must be {', '.join(TARGETS)}; not {target!r}")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed must be 0 to {MAX_SEED}, not {seed}")
    if target != ASIC and (liberty is not None or samples is not None):
        raise InputError(f"--liberty and --samples are for --target {ASIC} only")
    if target == ASIC and liberty is None:
        raise InputError(f"--target {ASIC} needs the cell library: --liberty FILE")
    if liberty is not None and not Path(liberty).is_file():
        raise InputError(f"cannot read {liberty}: no such file")
    return target


def refuse_sure_overflow(keys: dict[str, Any], part: Part) -> None:
    """By the estimates alone, and so at once."""
    if excess := sure_overflows(load_spec(keys), part):
        raise CheckError(_shortage(part, excess))


def _for_fpga(keys: dict[str, Any], part: Part, seed: int) -> SynthResult:
    notes, spec = [], load_spec(keys)
    if spec.array.dsp_size.narrow > part.dsp_size.narrow:
        setting = f'array.dsp_size = "{part.dsp_size}"'
        if "dsp_size" in keys.get("array", {}):
            notes.append(f"{setting} would take fewer DSP blocks on this part")
        else:
            keys = read_keys(keys, {"array.dsp_size": str(part.dsp_size)})
            spec = load_spec(keys)
            notes.append(f"this is with {setting}: put that in the spec to generate the same core")
    if not (excess := sure_overflows(spec, part)):
        found = implement_core(spec, part, seed)
        if not (excess := overflows(found.utilisation)):
            return _judged(spec, part.name, found, notes)
    raise CheckError("; ".join([_does_not_fit(keys, part, excess), *notes]))


def _shortage(part: Part, excess: dict[str, Use]) -> str:
    needs = " and ".join(
        f"{'about ' * use.estimated}{use.used:,} {name} of {use.available:,}"
        for name, use in excess.items()
    )
    return f"the core does not fit the {part.title}: it needs {needs}"


def _does_not_fit(keys: dict[str, Any], part: Part, excess: dict[str, Use]) -> str:
    problem = _shortage(part, excess)
    if (smaller := largest_that_fits(keys, part)) is None:
        return f"{problem}; no array.cells fits, so use fewer channels or shorter words"
    path, given = smaller.datapath, load_spec(keys).datapath.affordable_cycles
    cycles = path.timing.cycles_per_sample
    too_slow = f", where array.clock gives {given}" if given and cycles > given else ""
    cure = f"array.cells = {path.layout.cells} would fit, at {cycles} clocks a sample{too_slow}"
    return f"{problem}; {cure}"


def _for_asic(spec: Spec, liberty: Path, samples: int | None, seed: int) -> SynthResult:
    samples = fewest_samples(spec.datapath) if samples is None else samples
    if not 1 <= samples <= MAX_GATE_SAMPLES:
        raise InputError(
            f"--samples must be 1 to {MAX_GATE_SAMPLES:,} at gate level, not {samples}"
        )
    library = read_at_most(liberty, asic.MAX_LIBERTY_BYTES, "a Liberty file")
    toolchain.require("icarus")
    found = asic.map_to_cells(Design(spec.name, export_verilog(spec)), library, spec.array.clock)
    netlist = {name: (found.folder / name).read_text() for name in (asic.NETLIST, asic.MODELS)}
    verdict = simulate_gates(spec, netlist, samples, seed)
    result = _judged(spec, ASIC, found, [NO_TIMER_NOTE] * (found.timing is None))
    result = replace(result, samples=verdict.samples, mismatches=verdict.mismatches)
    return replace(result, passed=False, failure=str(verdict.first)) if verdict.first else result


def _judged(spec: Spec, target: str, found: Measurement, notes: list[str]) -> SynthResult:
    path, array = spec.datapath, spec.array
    cycles, failure, rate = path.timing.cycles_per_sample, None, None
    if found.fmax_mhz:
        rate = round(1e6 * found.fmax_mhz / cycles, 1)
        needed = array.clock or cycles * (array.sample_rate or 0)
        if 1e6 * found.fmax_mhz < needed:
            key = "array.clock is" if array.clock else "array.sample_rate needs"
            failure = f"the core reaches {found.fmax_mhz} MHz, and {key} {needed / 1e6:g} MHz"
    return SynthResult(
        **vars(found),
        passed=failure is None,
        target=target,
        cells=path.cells,
        cycles_per_sample=cycles,
        samples_per_second=rate,
        failure=failure,
        notes=notes,
    )
