"""`generate`: Verilog, and everything that goes with it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decorrgen.api.inputs import Overrides
from decorrgen.hdl import export_verilog
from decorrgen.report.folder import SPEC, digests, manifest_for, write_folder
from decorrgen.report.kit import kit_for
from decorrgen.spec import SpecSource, dump_spec, load_spec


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
    resolved = load_spec(spec, overrides)
    verilog = export_verilog(resolved)
    files = verilog | kit_for(resolved, list(verilog)) | {SPEC: dump_spec(resolved)}
    manifest = manifest_for(resolved.datapath, list(verilog)) | {"generated": digests(files)}
    return GenerateResult(Path(folder), manifest, write_folder(Path(folder), manifest, files))
