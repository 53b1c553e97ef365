"""`generate`: Verilog, and everything that goes with it."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decorrgen.api.inputs import Overrides
from decorrgen.hdl import export_verilog
from decorrgen.report.folder import SPEC, digests, manifest_for, write_folder
from decorrgen.report.kit import kit_for
from decorrgen.sim.vectors import vectors_for
from decorrgen.spec import Spec, SpecSource, dump_spec, load_spec


@dataclass(frozen=True)
class GenerateResult:
    folder: Path
    manifest: dict[str, Any]
    notes: list[str]


def generate(
    spec: SpecSource, folder: str | os.PathLike[str], *, overrides: Overrides = None
) -> GenerateResult:
    """Write the core's Verilog, its testbench, constraints and datasheet into `folder`.

    Files from an earlier `generate` are replaced, or set aside if they were edited. No other file
    is touched.
    """
    manifest, files = files_for(load_spec(spec, overrides))
    return GenerateResult(Path(folder), manifest, write_folder(Path(folder), manifest, files))


def files_for(spec: Spec) -> tuple[dict[str, Any], dict[str, str]]:
    """The manifest, and the other files' text by name."""
    with ThreadPoolExecutor(1) as pool:
        # The golden model loads while Yosys works.
        exporting = pool.submit(export_verilog, spec)
        vectors, verilog = vectors_for(spec), exporting.result()
    files = verilog | kit_for(spec, list(verilog), vectors) | {SPEC: dump_spec(spec)}
    return manifest_for(spec.datapath, list(verilog)) | {"generated": digests(files)}, files
