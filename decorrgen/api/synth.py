"""`synth`: resources and clock rate from real flows."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from decorrgen.api.inputs import Overrides
from decorrgen.errors import CheckError, InputError
from decorrgen.flows import asic
from decorrgen.flows.core import implement_core, largest_that_fits, sure_overflows
from decorrgen.flows.fpga import CriticalPath, Use
from decorrgen.flows.gates import simulate_gates
from decorrgen.flows.parts import DSP, PARTS, Part
from decorrgen.hdl import export_verilog
from decorrgen.sim import toolchain
from decorrgen.sim.bench import Design
from decorrgen.sim.simulator import fewest_samples
from decorrgen.spec import Spec, SpecSource, load_spec, read_keys

ASIC = "asic"
TARGETS = (*PARTS, ASIC)
MAX_SEED = 2**31 - 1


@dataclass(frozen=True)
class SynthResult:
    passed: bool
    target: str
    cells: int
    cycles_per_sample: int
    dsp: int
    lut: int
    ff: int
    fmax_mhz: float | None
    timing: str | None  # "routed", or "estimated" before placement
    samples_per_second: float | None
    critical_path: CriticalPath | None
    folder: Path  # in the cache: the logs, and for an ASIC the netlist
    cached: bool
    block_ram: int = 0
    dsp_with_registers: int = 0
    utilisation: dict[str, Use] = field(default_factory=dict)
    area: float | None = None
    gates: int | None = None
    power_mw: float | None = None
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
    target = target.strip().lower()
    if target not in TARGETS:
        raise InputError(f"the target must be {', '.join(TARGETS)}; not {target!r}")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed must be 0 to {MAX_SEED}, not {seed}")
    if target != ASIC and (liberty is not None or samples is not None):
        raise InputError(f"--liberty and --samples are for --target {ASIC} only")
    keys = read_keys(spec, overrides)
    resolved = load_spec(keys)
    if target != ASIC:
        result = _for_fpga(keys, PARTS[target], seed)
    elif liberty is None:
        raise InputError(f"--target {ASIC} needs the cell library: --liberty FILE")
    else:
        result = _for_asic(resolved, Path(liberty), samples, seed)
    failure = result.failure or _missed_clock(resolved, result)
    return replace(result, passed=failure is None, failure=failure)


def _for_fpga(keys: dict[str, Any], part: Part, seed: int) -> SynthResult:
    notes, spec = [], load_spec(keys)
    if spec.array.dsp_size.narrow > part.dsp_size.narrow:
        setting = f'array.dsp_size = "{part.dsp_size}"'
        if "dsp_size" in keys.get("array", {}):
            notes.append(f"{setting} would take fewer DSP blocks on this part")
        else:
            keys = read_keys(keys, {"array.dsp_size": str(part.dsp_size)})
            spec = load_spec(keys)
            notes.append(f"built with {setting}: put that in the spec to generate this very core")

    overflows = sure_overflows(spec, part)
    if not overflows:
        found, folder, reused = implement_core(spec, part, seed)
        overflows = found.overflows
    if overflows:
        raise CheckError("; ".join([_does_not_fit(keys, part, overflows), *notes]))
    if spec.array.dsp_size.wide <= part.dsp_size.narrow and found.dsp != spec.datapath.dsp_count:
        notes.append(f"the core has {spec.datapath.dsp_count} multipliers meant for {DSP}")
    return replace(
        _result(spec, part.name, found.fmax_mhz, "routed", found.critical_path, folder, reused),
        dsp=found.dsp,
        lut=found.lut,
        ff=found.ff,
        block_ram=found.block_ram,
        dsp_with_registers=found.dsp_with_registers,
        utilisation=found.utilisation,
        notes=notes,
    )


def _does_not_fit(keys: dict[str, Any], part: Part, overflows: dict[str, Use]) -> str:
    needs = " and ".join(
        f"{'about ' * use.estimated}{use.used:,} {name} of {use.available:,}"
        for name, use in overflows.items()
    )
    problem = f"the core does not fit the {part.title}: it needs {needs}"
    if (smaller := largest_that_fits(keys, part)) is None:
        return f"{problem}. No array.cells fits: use fewer channels or shorter words"
    path, given = smaller.datapath, load_spec(keys).datapath.affordable_cycles
    cycles = path.timing.cycles_per_sample
    too_slow = f", where array.clock gives {given}" if given and cycles > given else ""
    cure = f"array.cells = {path.layout.cells} would fit, at {cycles} clocks a sample{too_slow}"
    return f"{problem}. {cure}"


def _for_asic(spec: Spec, liberty: Path, samples: int | None, seed: int) -> SynthResult:
    samples = fewest_samples(spec.datapath) if samples is None else samples
    if samples < 1:
        raise InputError(f"the gate-level simulation needs at least 1 sample, not {samples}")
    library = asic.read_liberty(liberty)
    toolchain.require("icarus")
    design = Design(spec.name, export_verilog(spec))
    found, folder, reused = asic.map_to_cells(design, library, spec.array.clock)
    netlist = {name: (folder / name).read_text() for name in (asic.NETLIST, asic.MODELS)}
    verdict = simulate_gates(spec, netlist, samples, seed)
    no_timer = "OpenSTA's `sta` is not on PATH, so there is no timing or power (Debian: opensta)"
    return replace(
        _result(spec, ASIC, found.fmax_mhz, "estimated", found.critical_path, folder, reused),
        ff=found.ff,
        area=found.area,
        gates=found.gates,
        power_mw=found.power_mw,
        samples=verdict.samples,
        mismatches=verdict.mismatches,
        failure=str(verdict.first) if verdict.first else None,
        notes=[no_timer] * (found.fmax_mhz is None),
    )


def _result(
    spec: Spec,
    target: str,
    fmax_mhz: float | None,
    timing: str,
    critical_path: CriticalPath | None,
    folder: Path,
    reused: bool,
) -> SynthResult:
    cycles = spec.datapath.timing.cycles_per_sample
    return SynthResult(
        passed=True,
        target=target,
        cells=spec.datapath.layout.cells,
        cycles_per_sample=cycles,
        dsp=0,
        lut=0,
        ff=0,
        fmax_mhz=fmax_mhz,
        timing=timing if fmax_mhz else None,
        samples_per_second=fmax_mhz and round(1e6 * fmax_mhz / cycles, 1),
        critical_path=critical_path,
        folder=folder,
        cached=reused,
    )


def _missed_clock(spec: Spec, result: SynthResult) -> str | None:
    clock, rate = spec.array.clock, spec.array.sample_rate
    if result.fmax_mhz is None or result.samples_per_second is None:
        return None
    if clock and 1e6 * result.fmax_mhz < clock:
        return f"the core reaches {result.fmax_mhz} MHz, and array.clock is {clock / 1e6:g} MHz"
    if rate and result.samples_per_second < rate:
        return (
            f"the core takes {result.samples_per_second:,.0f} samples a second, "
            f"and array.sample_rate is {rate:,.0f}"
        )
    return None
