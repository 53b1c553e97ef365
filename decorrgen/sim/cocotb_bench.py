"""The cocotb bench: cocotbext-axi plays a plan into the monitor. Runs inside the simulator."""

import json
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from decorrgen.sim.stalls import Stops, stall_pattern

PERIOD_NS = 10


@cocotb.test()
async def play_plan(dut: Any) -> None:
    plan = json.loads(Path("plan.json").read_text())
    dut.rst.value = dut.record_weights.value = 0
    source, sink = (
        driver(AxiStreamBus.from_prefix(dut, prefix), dut.clk, byte_lanes=1)
        for driver, prefix in ((AxiStreamSource, "s_axis"), (AxiStreamSink, "m_axis"))
    )
    if plan["stalls"]:
        for side, driver in enumerate((source, sink)):
            driver.set_pause_generator(stall_pattern(plan["seed"], side, Stops(*plan["stops"])))
    Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)

    for words, cut in plan["segments"]:
        dut.rst.value = 1
        for driver in (source, sink):
            driver.assert_reset(True)
            driver.clear()
        await RisingEdge(dut.clk)
        dut.rst.value = 0
        for driver in (source, sink):
            driver.assert_reset(False)
        source.send_nowait(words)

        if cut is not None:
            await ClockCycles(dut.clk, cut)
            continue
        for _ in words:
            await with_timeout(sink.recv(), plan["patience"] * PERIOD_NS, "ns")
        await ClockCycles(dut.clk, plan["settled"])
        dut.record_weights.value = 1
        await RisingEdge(dut.clk)
        dut.record_weights.value = 0
    await RisingEdge(dut.clk)
