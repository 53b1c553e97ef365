"""FPGA flows: Yosys, then nextpnr where it knows the part."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from decorrgen import programs
from decorrgen.errors import CheckError
from decorrgen.flows import floorplan
from decorrgen.flows.cache import Entry, cached
from decorrgen.flows.parts import LOGIC, Part, Router, Site
from decorrgen.flows.result import CriticalPath, Measurement, Use, overflows
from decorrgen.sim.bench import Design
from decorrgen.spec.ports import Port

_WRAPPER = "_pins"
NETLIST, _CHECKED = "netlist.json", "checked.report"
_CELLS, _DSPS, _PACKED, _ROUTED = (f"{n}.report" for n in ("cells", "dsps", "packed", "routed"))


def implement(design: Design, ports: Sequence[Port], part: Part, seed: int | None) -> Measurement:
    """Without a seed, stop once the design is packed. `ports` are all but `clk`."""
    sources, router = dict(design.files), part.router
    if router:
        sources[f"{_WRAPPER}.v"] = _wrapper(design.top, ports)
    # No package has pins for the data, which in a real design stays inside the chip.
    unpinned = " ".join(f"{_WRAPPER}/w:{port.name}" for port in ports if port.bits > 1)
    synthesis = f"{part.synthesis} -top {_WRAPPER if router else design.top}"
    if step := part.step_after_dsps:
        synthesis = f"{synthesis} -run :{step}; tee -o {_CHECKED} check; {synthesis} -run {step}:"
    script = f"""
        read_verilog {" ".join(sources)}
        {synthesis}
        tee -o {_CELLS} stat -json
        json -o {_DSPS} t:{part.dsp}
    """
    if router:
        script += f"delete -port {unpinned}\nwrite_json {NETLIST}"

    def flow(folder: Path) -> None:
        programs.run_yosys(script, folder, "synthesising")
        log = (folder / programs.YOSYS_LOG).read_text(errors="replace")
        if conflict := re.search("Driver-driver conflict.*", log):
            raise CheckError(f"Yosys broke the design: {conflict[0][:200]}")
        if step and re.search(r"_hard\d* .*has no driver", (folder / _CHECKED).read_text()):
            raise CheckError(
                f'Yosys lost a bit of a product: array.dsp_size = "{part.dsp_size}" prevents that'
            )
        if router:
            _nextpnr(folder, router, "packing", _PACKED, "--pack-only")
            utilisation = _utilisation(folder, router)
            if seed is not None and not overflows(utilisation):
                options = ["--seed", str(seed), "--timing-allow-fail"]
                if router.crowded and utilisation[LOGIC].used >= router.crowded.logic_cells:
                    _plan_floor(folder / NETLIST, part.dsp, router.crowded.dsp_sites, seed)
                    options += router.crowded.options
                _nextpnr(folder, router, "placing and routing", _ROUTED, *options)

    files = {name: text.encode() for name, text in sources.items()}
    settings = [script, seed, router and [router.options, router.crowded, floorplan.REVISION]]
    entry = cached(files, settings, flow, ["*.log", "*.report"])
    return _read(entry, part, wrapper_bits=sum(port.bits == 1 for port in ports) if router else 0)


def _wrapper(top: str, ports: Sequence[Port]) -> str:
    """A register on each control pin, so that the paths from and to those are timed too."""
    declared = ["input clk"]
    body, connections = [], [".clk(clk)"]
    for direction, name, bits, _ in ports:
        inner = f"{name}_inner" if bits == 1 else name
        connections.append(f".{name}({inner})")
        if bits > 1:
            declared.append(f"{direction} [{bits - 1}:0] {name}")
        elif direction == "input":
            declared.append(f"input {name}")
            body.append(f"reg {inner}; always @(posedge clk) {inner} <= {name};")
        else:
            declared.append(f"output reg {name}")
            body.append(f"wire {inner}; always @(posedge clk) {name} <= {inner};")
    instance = f"{top} dut({', '.join(connections)});"
    return "\n".join([f"module {_WRAPPER}({', '.join(declared)});", *body, instance, "endmodule\n"])


def _plan_floor(file: Path, dsp: str, sites: Sequence[Site], seed: int) -> None:
    netlist = _load(file)
    floorplan.fix_dsps(list(netlist["modules"][_WRAPPER]["cells"].values()), dsp, sites, seed)
    file.write_text(json.dumps(netlist))


def _nextpnr(folder: Path, router: Router, doing: str, report: str, *options: str) -> None:
    files = "--json", NETLIST, "--report", report
    log = folder / "nextpnr.log"
    if not programs.run(
        programs.yowasp(router.program, *router.options, *files, *options), log, doing
    ):
        raise CheckError(f"nextpnr failed at {doing}: {programs.first_error(log)}")


def _load(file: Path) -> Any:
    return json.loads(file.read_bytes())


def _utilisation(folder: Path, router: Router) -> dict[str, Use]:
    sites = _load(folder / _PACKED)["utilization"]
    return {name: Use(**sites[site]) for name, site in router.sites.items()}


def _read(entry: Entry, part: Part, wrapper_bits: int) -> Measurement:
    folder = entry.folder
    types = _load(folder / _CELLS)["design"]["num_cells_by_type"]
    dsps = [
        cell
        for each in _load(folder / _DSPS)["modules"].values()
        for cell in each["cells"].values()
    ]

    def total(weights: Mapping[str, int]) -> int:
        pairs = ((name, pattern) for name in types for pattern in weights)
        return sum(
            types[name] * weights[pattern] for name, pattern in pairs if fnmatchcase(name, pattern)
        )

    found = Measurement(
        dsp=len(dsps),
        dsp_with_registers=sum(_has_registers(cell["parameters"], part) for cell in dsps),
        lut=total(part.luts),
        ff=total(part.flip_flops) - wrapper_bits,
        block_ram=total(part.block_rams),
        utilisation=_utilisation(folder, part.router) if part.router else {},
        folder=folder,
        cached=entry.reused,
    )
    if not (folder / _ROUTED).exists():
        return found
    report = _load(folder / _ROUTED)
    (clock,) = (clock for name, clock in report["fmax"].items() if "clk" in name)
    (steps,) = (
        path["path"] for path in report["critical_paths"] if "clk" in path["from"] == path["to"]
    )
    path = CriticalPath(
        start=_register(steps[0]["to"]["cell"]),
        end=_register(steps[-1]["to"]["cell"]),
        delay_ns=round(sum(step["delay"] for step in steps), 2),
        routing_ns=round(sum(step["delay"] for step in steps if step["type"] == "routing"), 2),
    )
    return replace(found, fmax_mhz=round(clock["achieved"], 1), timing="routed", critical_path=path)


def _has_registers(parameters: Mapping[str, str], part: Part) -> bool:
    def is_set(name: str) -> bool:
        return parameters.get(name, "0").strip("0 ") not in ("", "NONE")

    return all(any(map(is_set, group)) for group in part.dsp_registers)


def _register(cell: str) -> str:
    """Yosys names a cell after a net nearby, and appends the way there."""
    return re.split(r"_(?:TRELLIS|SB|LUT|CCU|MULT|DP16)", cell.removeprefix("dut."))[0]
