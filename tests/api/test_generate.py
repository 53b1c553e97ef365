import json
from pathlib import Path

import pytest

from decorrgen import InputError, generate, load_spec


def test_the_folder_has_what_the_manifest_says(cli, spec_file):
    assert cli("generate", spec_file, "-o", "a b/é", "--set", "formats.input=Q1.11").status == 0
    manifest = json.loads(Path("a b/é/manifest.json").read_text())
    assert {path.name for path in Path("a b/é").iterdir()} == {
        *manifest["files"],
        "manifest.json",
        "spec.toml",
    }
    assert (manifest["top"], manifest["channels"]) == ("whitener", 3)
    assert manifest["formats"]["input"] == {"bits": 12, "frac": 11}
    assert manifest["formats"]["output"] == {"bits": 16, "frac": 11}
    assert [manifest[key] for key in ("update_delay", "latency", "cycles_per_sample")] == [
        18,
        24,
        1,
    ]
    assert load_spec("a b/é/spec.toml") == load_spec(spec_file, {"formats.input": "Q1.11"})
    assert "input [47:0] s_axis_tdata;" in Path("a b/é/whitener.v").read_text()


def test_regenerating_removes_our_stale_files_and_no_others():
    generate({"channels": 2}, "core")
    Path("core/whitener_mine.v").write_text("// mine")
    files = generate({"channels": 2, "remove_dc": False}, "core").manifest["files"]
    assert {path.name for path in Path("core").glob("*.v")} == {*files, "whitener_mine.v"}
    assert "whitener_dc.v" not in files


def test_a_hand_written_spec_is_not_overwritten():
    Path("spec.toml").write_text("channels = 2  # notes")
    with pytest.raises(InputError, match=r"spec\.toml was not generated and would be lost"):
        generate("spec.toml", ".")
    assert [path.name for path in Path().iterdir()] == ["spec.toml"]
