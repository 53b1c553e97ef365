import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from decorrgen import generate, load_spec
from decorrgen.hdl import export_verilog
from decorrgen.sim import toolchain
from tests.cases import random_spec


def run_tool(name, *arguments):
    tool = toolchain.require(name)
    done = subprocess.run(
        [tool.program, *arguments], env=tool.environment(), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("seed", [None, *range(12)])
def test_lint_is_clean_as_verilog_2005(seed):
    spec = {"channels": 4} if seed is None else random_spec(seed)
    files = [f"core/{name}" for name in generate(spec, "core").manifest["files"]]
    run_tool("verilator", "--lint-only", "--default-language", "1364-2005", *files)
    run_tool("icarus", "-g2005", "-Wall", "-o", "core.vvp", *files)


def test_one_module_for_each_kind_and_nothing_a_reviewer_would_strike():
    small, large = (export_verilog(load_spec({"channels": n, "name": "w"})) for n in (2, 6))
    assert list(small) == list(large)
    assert large["w_array.v"].count("w_cell cell_") == 15
    assert large["w_array.v"].count("w_diagonal cell_") == 6
    for name, text in large.items():
        assert re.findall(r"(?m)^module (\w+)", text) == [name.removesuffix(".v")]
        code = re.sub(r"//.*|\(\* no_rw_check \*\)", "", text)
        assert not re.search(r"initial|reg [^;]*=|lint_off|\(\*|[/\\]|'[hb]\w*x", code), name


def test_the_same_bytes_on_every_run(spec_file):
    for hash_seed in "12":
        command = [sys.executable, "-m", "decorrgen", "generate", spec_file, "-o", hash_seed]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}, check=True)
    first, second = ({p.name: p.read_bytes() for p in Path(name).iterdir()} for name in "12")
    assert first == second


def test_two_cores_compile_into_one_design():
    for name, channels in (("left", 2), ("right", 3)):
        generate({"name": name, "channels": channels}, name)
    run_tool("icarus", "-g2012", "-s", "left", "-s", "right", *Path().glob("*/*.v"))
