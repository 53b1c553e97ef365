"""The package works once installed somewhere else, in a path with a space."""

import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_generates_and_cosimulates(spec_file, tmp_path):
    target = tmp_path / "site packages"
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run([sys.executable, "-m", "pip", *install, "--target", target, ROOT], check=True)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(target)}
        return subprocess.check_output([sys.executable, *arguments], env=environment, text=True)

    assert python("-c", "import decorrgen; print(decorrgen.__file__)").startswith(str(target))
    python("-m", "decorrgen", "generate", spec_file, "-o", "core")
    result = json.loads(
        python("-m", "decorrgen", "cosim", spec_file, "--verilog", "core", "--json")
    )
    assert (result["passed"], result["simulator"]) == (True, "verilator")
