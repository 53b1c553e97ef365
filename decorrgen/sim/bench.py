"""What the benches for Verilog simulators share: the design, the monitor, and running a tool."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import jinja2

from decorrgen.errors import CheckError
from decorrgen.hdl.array import weight_names
from decorrgen.progress import progress_bar
from decorrgen.sim.plan import Plan, patience
from decorrgen.sim.records import Kind, payload_bytes, record_type
from decorrgen.sim.toolchain import Tool
from decorrgen.spec import Datapath
from decorrgen.spec.status import STATUS_PINS

TRANSCRIPT = "transcript"
# Registers start at random values, and X becomes a random value, so a missing reset shows.
VERILATOR_OPTIONS = [
    *("--x-assign", "unique", "--x-initial", "unique", "-Wno-fatal", "-Wno-lint"),
    # The benches' names start with an underscore, as no core's can.
    *("--trace-underscore", "--trace-max-width", "8192"),
]


@dataclass(frozen=True)
class Design:
    """The Verilog under test, by file name."""

    top: str
    files: Mapping[str, str]


class Window(NamedTuple):
    """The samples that a waveform has to show."""

    first: int
    last: int


class Outcome(NamedTuple):
    transcript: Path
    waveform: Path | None
    crash: str | None  # why the simulator failed, if it did


class Bench(Protocol):
    def run(self, plan: Plan, window: Window | None = None) -> Outcome:
        """Play the plan. With a window, also leave a waveform."""


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Every build starts in an empty folder, so none is stale. Verilator allows no spaces in it."""
    usual = tempfile.gettempdir()
    parent = usual if re.fullmatch(r"[\w/.+-]+", usual, re.ASCII) else "/tmp"
    with tempfile.TemporaryDirectory(prefix="decorrgen-", dir=parent) as folder:
        yield Path(folder)


def new_folder(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(dir=parent))


def power_up_arguments(seed: int) -> list[str]:
    return ["+verilator+rand+reset+2", f"+verilator+seed+{seed % (2**31 - 1) + 1}"]


def write_sources(folder: Path, design: Design, path: Datapath, *templates: str) -> list[str]:
    """Write the design, the monitor and any bench into `folder`. Returns their names there."""
    n, timing = path.channels, path.timing
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent), undefined=jinja2.StrictUndefined
    )
    context = {
        "top": design.top,
        "in_bits": 8 * n * path.input.bytes,
        "out_bits": 8 * n * path.output.bytes,
        "payload_bits": 8 * payload_bytes(path),
        "kinds": list(Kind),
        "pins": STATUS_PINS,
        "weights": [f"core.array.{name}" for name in weight_names(path)],
        "cycles": timing.cycles_per_sample,
        "latency": timing.latency,
        "settled": timing.settled,
        "patience": patience(path),
    }
    sources = {
        f"{index}_{re.sub(r'[^A-Za-z0-9_]', '_', Path(name).stem)}.v": text
        for index, (name, text) in enumerate(design.files.items())
    }
    for name in ("monitor.v", *templates):
        sources[name] = environment.get_template(f"{name}.j2").render(context) + "\n"
    for name, text in sources.items():
        (folder / name).write_text(text, encoding="utf-8")
    return list(sources)


def build(tool: Tool, command: Sequence[str], folder: Path) -> None:
    # Verilator's makefile calls python3, which has to be the Python that cocotb sets paths for.
    (folder / "bin").mkdir()
    (folder / "bin" / "python3").symlink_to(sys.executable)
    environment = tool.environment()
    environment |= {
        "PATH": f"{folder / 'bin'}:{environment['PATH']}",
        "CCACHE_BASEDIR": str(folder),
    }
    with (
        _launch(command, folder, environment) as process,
        progress_bar("building", None, "s") as bar,
    ):
        while _still_running(process, 1):
            bar.update()
    if process.returncode:
        raise CheckError(f"the {tool.name} build failed: {_first_error(folder)}")


def simulate(
    tool: Tool, command: Sequence[str], folder: Path, plan: Plan, path: Datapath
) -> Outcome:
    transcript = folder / TRANSCRIPT
    transcript.touch()
    with _launch(command, folder, tool.environment()) as process:
        with progress_bar(f"simulating {plan.name}", plan.samples) as bar:
            while _still_running(process, 0.2):
                records = transcript.stat().st_size // record_type(path).itemsize
                bar.update(min(records, plan.samples) - bar.n)
    crash = f"{tool.name} failed: {_first_error(folder)}" if process.returncode else None
    waveforms = [*folder.glob("*.vcd"), *folder.glob("*.fst")]
    return Outcome(transcript, waveforms[0] if waveforms else None, crash)


@contextmanager
def _launch(
    command: Sequence[str], folder: Path, environment: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def _still_running(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return True
    return False


def _first_error(folder: Path) -> str:
    lines = (folder / "log").read_text(errors="replace").replace(f"{folder}/", "").splitlines()
    errors = [line for line in lines if re.search(r"\berror\b|Error:", line, re.IGNORECASE)]
    return " ".join((errors or lines[-1:] or ["no message"])[0].split())[:300]
