"""`generate`: Verilog, and everything that goes with it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from decorrgen.api.inputs import Overrides
from decorrgen.hdl import export_verilog
from decorrgen.report.folder import manifest_for, write_folder
from decorrgen.spec import SpecSource, dump_spec, load_spec


@dataclass(frozen=True)
class GenerateResult:
    folder: Path
    manifest: dict[str, Any]


def generate(
    spec: SpecSource, folder: str | os.PathLike[str], *, overrides: Overrides = None
) -> GenerateResult:
    """Write the core's Verilog, its resolved spec.toml and manifest.json into `folder`.

    Files from an earlier `generate` are replaced. No other file is touched.
    """
    resolved = load_spec(spec, overrides)
    verilog = export_verilog(resolved)
    manifest = manifest_for(resolved.datapath, list(verilog))
    write_folder(Path(folder), manifest, verilog, dump_spec(resolved))
    return GenerateResult(Path(folder), manifest)
