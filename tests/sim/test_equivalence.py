"""The exported Verilog equals the golden model: y, status pins and final W, under stalls."""

import re
from pathlib import Path

import numpy as np
import pytest

from decorrgen import cosim, generate, load_spec
from decorrgen.spec.local import triangles
from tests.cases import CONTROL, EVENTFUL, EVERY_OPTION, MATRIX, random_ports, random_spec, soak
from tests.golden.test_local import wide_keys

SIMULATORS = ["verilator", "icarus", "amaranth"]


def assert_equal(spec, simulator, samples, **arguments):
    result = cosim(spec, simulator=simulator, samples=samples, **arguments)
    assert result.failure is None
    assert (result.passed, result.mismatches, result.simulator) == (True, 0, simulator)
    assert result.samples == samples
    assert result.stress_samples > 400
    return result


def test_the_default_core():
    result = assert_equal({"channels": 3}, "verilator", 300_000)
    assert result.snr_db > 50
    # z is y times a gain of at most 1, in a word of the same range.
    missed = [event for event, count in result.events.items() if not count]
    assert missed == ["z saturated high", "z saturated low"]


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_most_negative_input_on_three_12_bit_lanes_with_every_event(simulator):
    x = np.full((300, 3), -2048)
    x[100:, 1] = 2047
    x[200:, 2] = 5
    assert_equal(EVENTFUL, simulator, 300, input=x)


@pytest.mark.parametrize("seed", [*range(2), *map(soak, range(2, 8))])
def test_random_specs_on_icarus(seed):
    assert_equal(random_spec(seed), "icarus", 300, seed=seed, source={"level_dbfs": -3})


@pytest.mark.parametrize("normalize", [soak(True), False])
def test_no_update_delay(normalize):
    spec = load_spec(EVENTFUL, {"array.update_delay": 0, "step.normalize": normalize})
    assert_equal(spec, "icarus", 300)


@pytest.mark.parametrize(
    ("channels", "cells", "simulator", "keys"),
    [
        soak(5, 1, "verilator", {}),
        (3, 1, "amaranth", {"step.normalize": False}),
        soak(4, 1, "icarus", {"array.update_delay": 0, "step.interval": 8}),
        (5, 2, "icarus", {}),  # a short first pass
        soak(4, 4, "icarus", {"array.shared_products": False}),
        # A line longer than the wait after a reset.
        soak(12, 12, "verilator", {"step.normalize": False}),
        (5, 7, "icarus", {}),  # a short last line
        soak(3, 4, "amaranth", {"step.normalize": False}),
        soak(4, 6, "icarus", {"array.clock": 1e6, "array.sample_rate": 1e4}),  # no overlap
    ],
)
def test_folded_arrays(channels, cells, simulator, keys):
    spec = load_spec(EVENTFUL, {"channels": channels, "array.cells": cells, **keys})
    assert spec.datapath.layout.cells == cells
    assert_equal(spec, simulator, 200)


@pytest.mark.parametrize(
    ("simulator", "keys"),
    [
        ("icarus", {"channels": 2}),
        soak("verilator", {}),
        soak(
            "icarus",
            {"step.normalize": False, "array.cells": 4, "formats.weight": "Q4.33", **MATRIX},
        ),
        soak("verilator", {"channels": 5, "array.cells": 2, **EVERY_OPTION}),
    ],
)
def test_random_register_traffic(simulator, keys):
    events = assert_equal(load_spec(EVENTFUL, CONTROL | keys), simulator, 200).events
    for what in ("SNAPSHOT", "LOAD", "LOAD_WEIGHTS", "RESTART", "FREEZE", "STEP", "WEIGHT", "DC"):
        assert events[f"{what} written"] > 1


@pytest.mark.parametrize(
    "option",
    [
        soak({option: value}, id=option)
        for option, value in (*EVERY_OPTION["ports"].items(), ("lane_bits", 16))
    ],
)
@pytest.mark.parametrize("cells", ["full", 2])
def test_each_port_option_alone(option, cells):
    keys = {"formats.input": "Q1.7", "array.cells": cells, "ports": option}
    assert_equal(load_spec(EVENTFUL, keys), "verilator", 20_000)


@pytest.mark.parametrize(
    ("simulator", "ports"),
    [("icarus", {"tid": False}), soak("amaranth", {"async_reset": False})],
)
def test_port_options_together(simulator, ports):
    spec = load_spec(EVENTFUL | EVERY_OPTION | MATRIX, {"ports": ports, "step.normalize": False})
    assert assert_equal(spec, simulator, 200).events["frozen sample"] > 20


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(32))
def test_random_specs_with_a_control_port(seed):
    spec = random_spec(2000 + seed, channels=1 + seed % 8, overrides=random_ports(seed))
    assert_equal(spec, "icarus" if seed % 3 else "verilator", 300, seed=seed)


def test_an_sram_that_garbles_collisions_can_stand_in_for_every_memory():
    spec = load_spec(EVENTFUL, {"channels": 5, "array.cells": 2})
    swapped = []
    for file in generate(spec, "core").folder.glob("*.v"):
        strict = r"write && write_address == read_address ? 'bx : \g<0>"
        text, count = re.subn(r"words\[read_address\]", strict, file.read_text())
        file.write_text(text)
        swapped += [file.name] * count
    assert "whitener_weights.v" in swapped
    assert len(swapped) == 10
    assert_equal(spec, "icarus", 200, verilog="core")


@pytest.mark.parametrize("weight", ["Q4.11", soak("Q4.12")])
def test_an_update_in_luts_that_needs_no_rounding(weight):
    keys = {"formats.weight": weight, "formats.update_bits": 6, "step.normalize": False}
    assert_equal(load_spec(EVENTFUL, {"channels": 2, **keys}), "icarus", 300)


def test_63_bit_words():
    assert_equal(load_spec(wide_keys(63), {"formats.update_bits": 31}), "icarus", 300)


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(48))
def test_random_specs_up_to_16_channels(seed):
    spec = random_spec(1000 + seed, channels=1 + seed % 16)
    assert_equal(spec, "verilator", 20_000, seed=seed, source={"level_dbfs": -3})


@pytest.mark.soak
def test_ten_million_samples_at_8_channels():
    assert_equal({"channels": 8}, "verilator", 10_000_000)


@pytest.mark.soak
@pytest.mark.parametrize("layout", [*triangles(6), *triangles(7)], ids=str)
def test_every_layout_of_six_and_seven_channels(layout):
    keys = {"channels": layout.channels, "array.cells": layout.cells}
    assert_equal(load_spec(EVENTFUL, keys), "verilator", 20_000)


@pytest.mark.soak
@pytest.mark.parametrize("name", ["audio16", "eeg64"])
def test_the_folded_examples(name):
    assert_equal(Path(__file__).parents[2] / f"examples/{name}.toml", "verilator", 5_000)


@pytest.mark.soak
def test_32_channels():
    assert_equal({"channels": 32}, "verilator", 200_000)
