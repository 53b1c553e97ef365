"""The exported Verilog equals the golden model: y, status pins and final W, under stalls."""

import numpy as np
import pytest

from decorrgen import cosim, load_spec
from tests.cases import EVENTFUL, random_spec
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
    assert assert_equal({"channels": 3}, "verilator", 300_000).snr_db > 50


@pytest.mark.parametrize("simulator", SIMULATORS)
def test_most_negative_input_on_three_12_bit_lanes_with_every_event(simulator):
    x = np.full((300, 3), -2048)
    x[100:, 1] = 2047
    x[200:, 2] = 5
    assert_equal(EVENTFUL, simulator, 300, input=x)


@pytest.mark.parametrize("seed", range(8))
def test_random_specs_on_icarus(seed):
    assert_equal(random_spec(seed), "icarus", 300, seed=seed, source={"level_dbfs": -3})


@pytest.mark.parametrize("normalize", [True, False])
def test_no_update_delay(normalize):
    spec = load_spec(EVENTFUL, {"array.update_delay": 0, "step.normalize": normalize})
    assert_equal(spec, "icarus", 300)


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
def test_32_channels():
    assert_equal({"channels": 32}, "verilator", 200_000)
