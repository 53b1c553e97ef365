"""Running other programs. Each works in the folder of its log, and ends when we do."""

import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from decorrgen.errors import CheckError
from decorrgen.progress import progress_bar

YOSYS_LOG = "yosys.log"


def yowasp(program: str, *arguments: str) -> list[str]:
    """A pinned program from PyPI, never one from PATH. It sees only paths below its folder."""
    name = program.replace("-", "_")
    call = f"import sys, yowasp_{name} as tool; sys.exit(tool.run_{name}(sys.argv[1:]))"
    return [sys.executable, "-P", "-c", call, *arguments]


def run_yosys(script: str, folder: Path, doing: str = "running Yosys") -> None:
    (folder / "script.ys").write_text(script + "\n")
    if not run(yowasp("yosys", "-q", "-s", "script.ys"), folder / YOSYS_LOG, doing):
        raise CheckError(f"Yosys failed: {first_error(folder / YOSYS_LOG)}")


def run(
    command: Sequence[str], log: Path, doing: str, environment: Mapping[str, str] | None = None
) -> bool:
    """Returns whether it succeeded."""
    with launch(command, log, environment) as process, progress_bar(doing, None, "s") as bar:
        while still_running(process, 1):
            bar.update()
    return process.returncode == 0


@contextmanager
def launch(
    command: Sequence[str], log: Path, environment: Mapping[str, str] | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        try:
            yield process
        finally:
            process.kill()
            process.wait()


def still_running(process: subprocess.Popen[bytes], seconds: float) -> bool:
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        return True
    return False


def first_error(log: Path) -> str:
    lines = log.read_text(errors="replace").replace(f"{log.parent}/", "").splitlines()
    errors = [line for line in lines if re.search(r"\berror\b|Error:", line, re.IGNORECASE)]
    return " ".join((errors or lines[-1:] or ["no message"])[0].split())[:300]
