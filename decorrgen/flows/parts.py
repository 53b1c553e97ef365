"""The FPGAs that there is a flow for."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from decorrgen.spec.product import DspSize

DSP, LOGIC, FLIP_FLOPS, BLOCK_RAM = "DSP blocks", "logic cells", "flip-flops", "block RAMs"


@dataclass(frozen=True)
class Fabric:
    """What the estimates know of a family, fitted to synthesis."""

    luts_per_bit: float
    block_shapes: tuple[tuple[int, int], ...]  # depth and bits
    bits_worth_a_block: int
    has_lut_ram: bool
    lone_flip_flops: float = 0  # the share that takes a logic cell with no logic in it


class Site(NamedTuple):
    x: int
    y: int
    name: str


class Crowded(NamedTuple):
    """From so many logic cells up, a design routes only with the shortest wires."""

    logic_cells: int
    options: tuple[str, ...]
    dsp_sites: tuple[Site, ...]


@dataclass(frozen=True)
class Router:
    """nextpnr for one device."""

    program: str
    options: tuple[str, ...]
    sites: Mapping[str, str]  # its name for each resource that can run out
    capacity: Mapping[str, int]
    fabric: Fabric
    crowded: Crowded | None = None

    @property
    def is_small(self) -> bool:
        return self.capacity[LOGIC] < 10_000


@dataclass(frozen=True)
class Part:
    name: str
    title: str
    synthesis: str
    dsp_size: DspSize
    dsp: str  # the primitive
    # A DSP block has absorbed its registers if one parameter of each group is set.
    dsp_registers: tuple[tuple[str, ...], ...]
    # Primitives as patterns, with how many of the resource each one takes.
    luts: Mapping[str, int]
    flip_flops: Mapping[str, int]
    block_rams: Mapping[str, int]
    router: Router | None = None
    step_after_dsps: str | None = None  # of the synthesis script, if its DSP packing needs a check
    usual_clock: float = 100e6  # in Hz: one that routed cores meet with room to spare


_ECP5_DSP_SITES = tuple(
    Site(left + slot, y, f"X{left + slot}/Y{y}/MULT18_{slot}")
    for y in (10, 34, 58)
    for left in (*range(4, 59, 9), *range(69, 115, 9))
    for slot in (0, 1, 4, 5)
)
ECP5 = Part(
    name="ecp5-85k",
    title="ECP5 LFE5U-85F, speed 8",
    synthesis="synth_ecp5",
    dsp_size=DspSize(18, 18),
    dsp="MULT18X18D",
    dsp_registers=(("REG_INPUTA_CLK",), ("REG_INPUTB_CLK",), ("REG_OUTPUT_CLK",)),
    luts={"LUT4": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
    flip_flops={"TRELLIS_FF": 1},
    block_rams={"DP16KD": 1},
    router=Router(
        program="nextpnr-ecp5",
        options=("--85k", "--speed", "8", "--package", "CABGA381", "--freq", "200"),
        sites={
            DSP: "MULT18X18D",
            LOGIC: "TRELLIS_COMB",
            FLIP_FLOPS: "TRELLIS_FF",
            BLOCK_RAM: "DP16KD",
        },
        capacity={DSP: 156, LOGIC: 83640, FLIP_FLOPS: 83640, BLOCK_RAM: 208},
        fabric=Fabric(1.1, ((512, 36), (1024, 18), (2048, 9), (4096, 4)), 2048, True),
        crowded=Crowded(
            35_000,
            ("--router", "router2", "--no-tmdriv", "--placer-heap-alpha", "0.05"),
            _ECP5_DSP_SITES,
        ),
    ),
)
UP5K = Part(
    name="ice40-up5k",
    title="iCE40 UP5K",
    synthesis="synth_ice40 -dsp",
    step_after_dsps="map_ram",
    usual_clock=24e6,
    dsp_size=DspSize(16, 16),
    dsp="SB_MAC16",
    dsp_registers=(("A_REG",), ("B_REG",), ("PIPELINE_16x16_MULT_REG1",)),
    luts={"SB_LUT4": 1},
    flip_flops={"SB_DFF*": 1},
    block_rams={"SB_RAM40_4K*": 1},
    router=Router(
        program="nextpnr-ice40",
        options=("--up5k", "--package", "sg48", "--freq", "48"),
        sites={DSP: "ICESTORM_DSP", LOGIC: "ICESTORM_LC", BLOCK_RAM: "ICESTORM_RAM"},
        capacity={DSP: 8, LOGIC: 5280, BLOCK_RAM: 30},
        fabric=Fabric(1.0, ((256, 16), (512, 8), (1024, 4), (2048, 2)), 64, False, 0.3),
    ),
)
XC7 = Part(
    name="xc7",
    title="Xilinx 7-series",
    synthesis="synth_xilinx -family xc7 -flatten -noiopad -noclkbuf",
    dsp_size=DspSize(25, 18),
    dsp="DSP48E1",
    dsp_registers=(("AREG",), ("BREG",), ("MREG", "PREG")),
    luts={"LUT?": 1, "INV": 1, "SRL*": 1, "RAM??M": 4, "RAM??X1D": 2, "RAM128X1D": 4},
    flip_flops={"FD?E": 1},
    block_rams={"RAMB18E1": 1, "RAMB36E1": 2},
)
PARTS = {part.name: part for part in (ECP5, UP5K, XC7)}
