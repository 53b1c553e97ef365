"""Routes the core and two direct forms in one flow, and rewrites the tables in docs/hardware.md."""

import math
import os
import re
import statistics
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import decorrgen
from benchmarks import direct_forms
from benchmarks.timing import require

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/hardware.md"
LIBERTY = os.environ.get("LIBERTY", "/usr/share/qflow/tech/osu018/osu018_stdcells.lib")
PIPELINED = "Direct form, pipelined"
WITHOUT_SAVINGS = {"array.shared_products": False, "formats.update_bits": 16}


class Row(NamedTuple):
    title: str
    spec: decorrgen.Spec
    route: Callable  # of a seed; None only packs
    seeds: tuple


def seeds_for(channels):
    return (0, 1, 2) if channels == 4 else (0,)


def core(title, channels, keys=direct_forms.KEYS, overrides=None):
    spec = decorrgen.load_spec(keys, {"channels": channels, **(overrides or {})})
    return Row(
        title, spec, lambda seed: decorrgen.synth(spec, "ecp5-85k", seed=seed), seeds_for(channels)
    )


def baseline(title, name, channels, seeds=None):
    route = partial(direct_forms.route, name, channels)
    return Row(title, direct_forms.spec_of(name, channels), route, seeds or seeds_for(channels))


def ecp5_rows():
    return [
        baseline("Direct form", "direct_form", 4),
        baseline(PIPELINED, "pipelined_form", 4),
        core("decorrgen, neither saving", 4, overrides=WITHOUT_SAVINGS),
        core("decorrgen, shared products only", 4, overrides={"formats.update_bits": 16}),
        core("**decorrgen**", 4),
        core("decorrgen, default spec", 4, {}),
        baseline("Direct form", "direct_form", 8, seeds=(None,)),
        baseline(PIPELINED, "pipelined_form", 8),
        core("**decorrgen**", 8),
        core("**decorrgen**", 16),
    ]


def steady_rho(spec):
    vary = {"array.update_delay": [spec.array.update_delay]}
    (row,) = decorrgen.sweep(spec, vary, runs=64, samples=400_000).rows
    require(row["status"] == "ok", row["reason"])
    return row["rho"]


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def ecp5_table(rows, results):
    lines, references = [], {}
    for row, runs in zip(rows, results, strict=True):
        found, n = runs[0], row.spec.channels
        clocks = [run.fmax_mhz for run in runs if run.fmax_mhz]
        mhz = statistics.median(clocks) if clocks else None
        # The default spec has another step rule, so its error is not comparable.
        rho = None if row.spec.step.normalize else 10 * math.log10(steady_rho(row.spec))
        if row.title == PIPELINED:
            references[n] = mhz / found.dsp
        lines.append((row, found, clocks, mhz, rho))

    def cells(row, found, clocks, mhz, rho):
        n = row.spec.channels
        clock = per_dsp = "packed only"
        if mhz:
            clock = f"{mhz:.0f}" + f" ({min(clocks):.0f} to {max(clocks):.0f})" * (len(clocks) > 1)
            per_dsp = f"{mhz / found.dsp:.2f}"
            if n in references:
                per_dsp += f" ({mhz / found.dsp / references[n]:.2f}x)"
        counts = found.dsp, f"{found.lut:,}", f"{found.ff:,}"
        delay = row.spec.array.update_delay
        return row.title, n, delay, clock, *counts, per_dsp, "" if rho is None else f"{rho:.2f}"

    header = "Design", "n", "D", "MHz", "DSP", "LUT", "FF", "MS/s per DSP", "Steady ρ, dB"  # noqa: RUF001
    return table(header, [cells(*line) for line in lines])


def up5k_row(name):
    found = decorrgen.synth(ROOT / f"examples/{name}.toml", "ice40-up5k")
    require(found.passed, found.failure)
    logic = found.utilisation["logic cells"].used
    return (
        *(f"`{name}.toml`", found.cells, f"{found.cycles_per_sample:,}", f"{found.fmax_mhz:.1f}"),
        *(f"{found.samples_per_second:,.0f}", f"{found.dsp} ({found.dsp_with_registers})"),
        *(f"{logic:,}", f"{found.lut:,}", f"{found.ff:,}", found.block_ram),
    )


def xc7_row(title, keys, cells):
    found = decorrgen.synth(
        keys, "xc7", overrides={"array.cells": cells, "array.dsp_size": "25x18"}
    )
    dsp = f"{found.dsp} ({found.dsp_with_registers})"
    return title, found.cells, dsp, f"{found.lut:,}", f"{found.ff:,}", found.block_ram


def asic_row(cells):
    found = decorrgen.synth({"channels": 4, "array.cells": cells}, "asic", liberty=LIBERTY)
    require(found.passed and found.fmax_mhz, found.failure or found.notes)
    return (
        *(found.cells, found.cycles_per_sample, f"{found.area / 1e6:.2f}", f"{found.gates:,}"),
        *(f"{found.ff:,}", f"{found.fmax_mhz:.0f}", f"{found.power_mw:,.0f}"),
    )


def main():
    require(Path(LIBERTY).exists(), "install Debian's qflow-tech-osu018 and opensta")
    rows, dsp = ecp5_rows(), "DSP (registers inside)"
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        # The largest takes longest, so it starts first.
        routed = [[pool.submit(row.route, seed) for seed in row.seeds] for row in rows[::-1]][::-1]
        up5k = pool.map(up5k_row, ("audio16", "eeg64"))
        xc7 = pool.map(
            xc7_row,
            ("n = 4, as above", "n = 4, default", "n = 64, default"),
            (direct_forms.KEYS | {"channels": 4}, {"channels": 4}, {"channels": 64}),
            ("full", "full", 4),
        )
        asic = pool.map(asic_row, ("full", 1))
        rates = "Clocks a sample", "MHz", "Samples a second"
        tables = {
            "ecp5": ecp5_table(rows, [[job.result() for job in jobs] for jobs in routed]),
            "up5k": table(
                ("Spec", "Cells", *rates, dsp, "Logic cells", "LUT", "FF", "Block RAM"), up5k
            ),
            "xc7": table(("Spec", "Cells", dsp, "LUT", "FF", "18 kbit block RAM"), xc7),
            "asic": table(("Cells", "Clocks a sample", "mm²", "Gates", "FF", "MHz", "mW"), asic),
        }
    page = PAGE.read_text()
    for name, text in tables.items():
        print(text, end="\n\n")
        page, count = re.subn(
            rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)", rf"\g<1>{text}\n\2", page
        )
        require(count == 1, f"{PAGE} has no place for the {name} table")
    PAGE.write_text(page)


if __name__ == "__main__":
    main()
