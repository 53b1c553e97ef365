"""The generated folder and its manifest."""

import json
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from decorrgen.errors import CheckError, InputError
from decorrgen.fixedpoint import Format
from decorrgen.output import write_text
from decorrgen.sim.bench import Design
from decorrgen.spec import Datapath
from decorrgen.spec.names import check_module_name

MANIFEST = "manifest.json"
SPEC = "spec.toml"
# What a bench relies on, and so what files under test must share with the spec.
_INTERFACE = ("channels", "formats", "update_delay", "latency", "cycles_per_sample")


class _Manifest(BaseModel, extra="allow"):
    top: str
    files: list[str]
    channels: int


def manifest_for(path: Datapath, files: list[str]) -> dict[str, Any]:
    def word(fmt: Format) -> dict[str, int]:
        return {"bits": fmt.bits, "frac": fmt.frac}

    return {
        "generator": f"decorrgen {version('decorrgen')}",
        "top": path.spec.name,
        "files": files,
        "spec": SPEC,
        "channels": path.channels,
        "formats": {name: word(getattr(path, name)) for name in ("input", "output", "weight")},
        "cells": path.layout.cells,
        "dsp": path.dsp_count,
        "dsp_size": str(path.spec.array.dsp_size),
        "update_delay": path.update_delay,
        "latency": path.interface.latency,
        "cycles_per_sample": path.timing.cycles_per_sample,
    }


def write_folder(
    folder: Path, manifest: dict[str, Any], verilog: dict[str, str], spec: str
) -> None:
    files = verilog | {SPEC: spec, MANIFEST: json.dumps(manifest, indent=2) + "\n"}
    ours = (
        {*_read_manifest(folder).files, SPEC, MANIFEST} if (folder / MANIFEST).exists() else set()
    )
    for name, text in files.items():
        target = folder / name
        if target.exists() and not target.is_file():
            raise InputError(f"{target} exists and is not a file")
        if target.exists() and name not in ours and target.read_bytes() != text.encode():
            raise InputError(f"{target} was not generated and would be lost: choose another folder")
    for name, text in files.items():
        write_text(folder / name, text)
    for stale in folder.glob("*.v"):
        if stale.name in ours - files.keys():
            stale.unlink()


def read_design(folder: Path, path: Datapath) -> Design:
    """The Verilog in a generated folder, to be checked against the spec of `path`."""
    manifest = _read_manifest(folder)
    found, expected = manifest.model_dump(), manifest_for(path, [])
    for key in _INTERFACE:
        if found.get(key) != expected[key]:
            raise CheckError(
                f"{folder} was generated from another spec: "
                f"its {key} is {found.get(key)}, and the spec's is {expected[key]}"
            )
    try:
        files = {name: (folder / name).read_text("utf-8", "replace") for name in manifest.files}
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    return Design(manifest.top, files)


def _read_manifest(folder: Path) -> _Manifest:
    try:
        manifest = _Manifest.model_validate_json((folder / MANIFEST).read_bytes())
        check_module_name(manifest.top)
    except OSError as error:
        raise InputError(f"cannot read {folder / MANIFEST}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{folder / MANIFEST} is not a manifest of `decorrgen generate`") from None
    return manifest
