"""The ASIC flow: Yosys maps to a library's cells, and OpenSTA times them. Nothing is placed."""

import json
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from decorrgen import programs
from decorrgen.errors import CheckError, InputError
from decorrgen.flows.cache import Entry, cached
from decorrgen.flows.fpga import CriticalPath
from decorrgen.sim.bench import Design

NETLIST, MODELS = "netlist.v", "models.v"
MAX_LIBERTY_BYTES = 1 << 29
TOGGLE_RATE = 0.25  # transitions of each net in a clock, assumed for the power
_LIBERTY = "cells.lib"
_INPUTS = "rst s_axis_tvalid s_axis_tdata* m_axis_tready"

_MODELS = f"""
read_liberty -ignore_miss_func {_LIBERTY}
select -assert-any t:$_*DFF*
"""
_MAP = f"""
rename -wire -suffix _reg t:$_*DFF*
tee -o registers.json stat -json
dfflibmap -liberty {_LIBERTY}
abc -liberty {_LIBERTY} -script +strash;dch;map;topo;buffer,-p,-N,8;upsize;dnsize
setundef -zero
splitnets
opt_clean -purge
select -assert-none t:$*
tee -o area.json stat -json -liberty {_LIBERTY}
write_verilog -noattr -noexpr -simple-lhs {NETLIST}
"""


@dataclass(frozen=True)
class AsicResult:
    area: float  # in the library's unit
    gates: int
    ff: int
    fmax_mhz: float | None = None
    critical_path: CriticalPath | None = None
    power_mw: float | None = None


def read_liberty(file: Path) -> bytes:
    try:
        with file.open("rb") as opened:
            content = opened.read(MAX_LIBERTY_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror}") from None
    if len(content) > MAX_LIBERTY_BYTES:
        raise InputError(f"{file} is larger than {MAX_LIBERTY_BYTES >> 20} MB, the limit")
    return content


def find_timer() -> str | None:
    return shutil.which("sta")


def map_to_cells(design: Design, liberty: bytes, clock_hz: float | None) -> Entry[AsicResult]:
    """Keeps the netlist, and models of its cells. The power is at `clock_hz`, or the fastest."""
    sources = {name: text.encode() for name, text in design.files.items()}
    timer = find_timer()

    def flow(folder: Path) -> AsicResult:
        _model_cells(folder)
        script = f"read_verilog {' '.join(sources)}\nsynth -flatten -noabc -top {design.top}"
        programs.run_yosys(script + _MAP, folder, "synthesising")
        registers, cells = (
            json.loads((folder / name).read_bytes())["design"]
            for name in ("registers.json", "area.json")
        )
        by_type = registers["num_cells_by_type"]
        ff = sum(count for name, count in by_type.items() if "DFF" in name)
        mapped = AsicResult(cells.get("area", 0.0), cells["num_cells"], ff)
        return _time(folder, timer, design.top, mapped, clock_hz) if timer else mapped

    settings = [design.top, clock_hz, timer and [timer, Path(timer).stat().st_mtime]]
    keep = "*.log", NETLIST, MODELS
    return cached(AsicResult, sources | {_LIBERTY: liberty}, settings, flow, keep)


def _model_cells(folder: Path) -> None:
    """From the functions in the Liberty file, so that the user need bring no Verilog models."""
    try:
        programs.run_yosys(f"{_MODELS}write_verilog -noattr {MODELS}", folder, "reading the cells")
    except CheckError as error:
        reason = "it has no flip-flop" if "selection is empty" in str(error) else error
        raise InputError(f"the Liberty file cannot be used: {reason}") from None


def _time(
    folder: Path, timer: str, top: str, mapped: AsicResult, clock_hz: float | None
) -> AsicResult:
    def report(name: str, period_ns: float, commands: str) -> str:
        script = f"""
            read_liberty {_LIBERTY}
            sta::set_cmd_units -time ns
            read_verilog {NETLIST}
            link_design {top}
            create_clock -name clk -period {period_ns} [get_ports clk]
            set_input_delay 0 -clock clk [get_ports {{{_INPUTS}}}]
            set_output_delay 0 -clock clk [all_outputs]
            {commands}
        """
        (folder / f"{name}.tcl").write_text(script)
        log = folder / f"{name}.log"
        ran = programs.run([timer, "-no_init", "-no_splash", "-exit", f"{name}.tcl"], log, name)
        # It carries on after an error, and exits as if all were well.
        if not ran or re.search(r"(?m)^Error", log.read_text(errors="replace")):
            raise CheckError(f"OpenSTA failed: {programs.first_error(log)}")
        return log.read_text(errors="replace")

    trial_ns = 100.0
    timing = report("timing", trial_ns, "report_checks -digits 4")
    start, end, slack = (
        _found(pattern, timing)
        for pattern in (r"Startpoint: (\S+)", r"Endpoint: (\S+)", r"(\S+) +slack")
    )
    period_ns = trial_ns - float(slack)
    activity = f"set_power_activity -global -activity {TOGGLE_RATE}\nreport_power -digits 4"
    power = report("power", 1e9 / clock_hz if clock_hz else period_ns, activity)
    return replace(
        mapped,
        fmax_mhz=round(1e3 / period_ns, 1),
        critical_path=CriticalPath(start, end, round(period_ns, 2)),
        power_mw=round(1e3 * float(_found(r"(?m)^Total +\S+ +\S+ +\S+ +(\S+)", power)), 3),
    )


def _found(pattern: str, report: str) -> str:
    if match := re.search(pattern, report):
        return match[1].replace("\\", "")
    raise CheckError("OpenSTA's report has no timing: does the Liberty file give delays?")
