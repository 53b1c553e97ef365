"""FPGA flows: Yosys, then nextpnr where it knows the part."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from decorrgen import programs
from decorrgen.errors import CheckError
from decorrgen.flows.cache import Entry, cached
from decorrgen.flows.parts import LOGIC, Part, Router
from decorrgen.sim.bench import Design

_WRAPPER = "_pins"
_NETLIST, _REPORT, _LOG = "netlist.json", "report.json", "nextpnr.log"
# router1 gives clocks a fifth faster. In a crowded part it can run for hours, and router2 does not.
_CROWDED = 0.5


class Port(NamedTuple):
    direction: str
    name: str
    bits: int = 1


@dataclass(frozen=True)
class Use:
    used: int
    available: int
    estimated: bool = False


@dataclass(frozen=True)
class CriticalPath:
    start: str
    end: str
    delay_ns: float
    routing_ns: float | None = None


@dataclass(frozen=True)
class FpgaResult:
    dsp: int
    dsp_with_registers: int
    lut: int
    ff: int
    block_ram: int
    utilisation: dict[str, Use] = field(default_factory=dict)
    fmax_mhz: float | None = None
    critical_path: CriticalPath | None = None

    @property
    def overflows(self) -> dict[str, Use]:
        return {name: use for name, use in self.utilisation.items() if use.used > use.available}


def implement(
    design: Design, ports: Sequence[Port], part: Part, seed: int | None
) -> Entry[FpgaResult]:
    """Without a seed, stop once the design is packed. `ports` are all but `clk`."""
    files = {name: text.encode() for name, text in design.files.items()}
    if part.router:
        files[f"{_WRAPPER}.v"] = _wrapper(design.top, ports).encode()

    def flow(folder: Path) -> FpgaResult:
        counts = _synthesise(folder, list(files), _WRAPPER if part.router else design.top, part)
        if part.router is None:
            return counts
        counts = replace(counts, ff=counts.ff - sum(port.bits == 1 for port in ports))
        packed = _pack(folder, part.router, counts)
        if seed is None or packed.overflows:
            return packed
        return _route(folder, part.router, packed, seed)

    return cached(FpgaResult, files, [design.top, part.name, seed], flow, keep=("*.log",))


def _wrapper(top: str, ports: Sequence[Port]) -> str:
    """A register on each control pin, so that the paths from and to those are timed too."""
    declared = ["input clk"]
    body, connections = [], [".clk(clk)"]
    for direction, name, bits in ports:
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


def _synthesise(folder: Path, sources: list[str], top: str, part: Part) -> FpgaResult:
    script = f"read_verilog {' '.join(sources)}\n{part.synthesis} -top {top}\n"
    programs.run_yosys(f"{script}write_json {_NETLIST}", folder, "synthesising")
    if conflict := re.search(
        r"Driver-driver conflict.*", (folder / programs.YOSYS_LOG).read_text()
    ):
        raise CheckError(f"Yosys broke the design: {conflict[0][:200]}")
    netlist = json.loads((folder / _NETLIST).read_bytes())
    module = netlist["modules"][top]
    if part.router:
        # No package has pins for the data, which in a real design stays inside the chip.
        module["ports"] = {
            name: port for name, port in module["ports"].items() if len(port["bits"]) == 1
        }
        (folder / _NETLIST).write_text(json.dumps(netlist))

    cells = module["cells"].values()
    types = Counter(cell["type"] for cell in cells)

    def total(weights: Mapping[str, int]) -> int:
        return sum(
            count * weight
            for name, count in types.items()
            for pattern, weight in weights.items()
            if fnmatchcase(name, pattern)
        )

    return FpgaResult(
        dsp=types[part.dsp],
        dsp_with_registers=sum(_has_registers(cell, part) for cell in cells),
        lut=total(part.luts),
        ff=total(part.flip_flops),
        block_ram=total(part.block_rams),
    )


def _has_registers(cell: Mapping[str, Any], part: Part) -> bool:
    def is_set(name: str) -> bool:
        return cell["parameters"].get(name, "NONE").strip("0 ") not in ("", "NONE")

    return cell["type"] == part.dsp and all(any(map(is_set, group)) for group in part.dsp_registers)


def _nextpnr(folder: Path, router: Router, doing: str, *options: str) -> Any:
    files = "--json", _NETLIST, "--report", _REPORT
    command = programs.yowasp(router.program, *router.options, *files, *options)
    if not programs.run(command, folder / _LOG, doing):
        raise CheckError(f"nextpnr failed at {doing}: {programs.first_error(folder / _LOG)}")
    return json.loads((folder / _REPORT).read_bytes())


def _pack(folder: Path, router: Router, counts: FpgaResult) -> FpgaResult:
    sites = _nextpnr(folder, router, "packing", "--pack-only")["utilization"]
    return replace(counts, utilisation={name: Use(**sites[s]) for name, s in router.sites.items()})


def _route(folder: Path, router: Router, packed: FpgaResult, seed: int) -> FpgaResult:
    logic = packed.utilisation[LOGIC]
    crowded = logic.used > _CROWDED * logic.available and not router.is_small
    algorithm = "router2" if crowded else "router1"
    options = "--seed", str(seed), "--router", algorithm, "--timing-allow-fail"
    report = _nextpnr(folder, router, "placing and routing", *options)
    (clock,) = (clock for name, clock in report["fmax"].items() if "clk" in name)
    steps = max(
        (path["path"] for path in report["critical_paths"] if "clk" in path["from"] == path["to"]),
        key=lambda steps: sum(step["delay"] for step in steps),
    )
    path = CriticalPath(
        start=_register(steps[0]["to"]["cell"]),
        end=_register(steps[-1]["to"]["cell"]),
        delay_ns=round(sum(step["delay"] for step in steps), 2),
        routing_ns=round(sum(step["delay"] for step in steps if step["type"] == "routing"), 2),
    )
    return replace(packed, fmax_mhz=round(clock["achieved"], 1), critical_path=path)


def _register(cell: str) -> str:
    """Yosys names a cell after a net nearby, and appends the way there."""
    return re.split(r"_(?:TRELLIS|SB|LUT|CCU|MULT|DP16)", cell.removeprefix("dut."))[0]
