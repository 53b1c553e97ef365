"""What a core is made of, counted from its Datapath in no time. The tests hold it to synthesis."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from decorrgen.spec import Datapath
from decorrgen.spec.datapath import DC_FIRST_SHIFT
from decorrgen.spec.layout import ceil_div
from decorrgen.spec.product import Product
from decorrgen.spec.timing import FEWEST_IN_MEMORY, Phase

# Strobes, counters and flags, which do not depend on the formats: registers, then logic.
_CORE_CONTROL, _LINE_CONTROL, _CELL_CONTROL = (80, 90), (25, 30), (15, 5)
_FOLDED_CONTROL, _MEMORY_CONTROL = (60, 70), (2, 3)  # the last, for each address bit
_CONTROL_PORT = (620, 420)  # its bus, registers and counters
_RECODED = 0.75  # the share of logic that is left in a product whose digits are recoded


class Memory(NamedTuple):
    copies: int
    depth: int
    bits: int


@dataclass
class Inventory:
    register_bits: float = 0
    logic_bits: float = 0  # of adders and multiplexers outside the products: about a LUT each
    product_logic_bits: float = 0  # the same, for what no hard multiplier does
    memories: list[Memory] = field(default_factory=list)

    @property
    def memory_bits(self) -> int:
        return sum(map(math.prod, self.memories))

    def add(self, count: float, registers: float, logic: float) -> None:
        self.register_bits += count * registers
        self.logic_bits += count * logic

    def add_memory(self, count: int, depth: int, bits: int) -> None:
        self.memories.append(Memory(count, max(depth, 2), bits))
        self.add(count * (depth - 1).bit_length(), *_MEMORY_CONTROL)

    def add_ring(self, count: int, depth: int, bits: int) -> None:
        if depth >= FEWEST_IN_MEMORY:
            self.add_memory(count, depth, bits)
        self.add(count, bits * (2 if depth >= FEWEST_IN_MEMORY else depth), 0)


def inventory_of(path: Datapath) -> Inventory:
    found = Inventory()
    found.add(1, *_CORE_CONTROL)
    found.add(not path.layout.is_full, *_FOLDED_CONTROL)
    for product, count in path.products().items():
        _count_product(found, product, count)
    _count_cells(found, path)
    _count_lines(found, path)
    _count_step(found, path)
    _count_ports(found, path)
    if path.controlled:
        _count_control(found, path)
    return found


def _count_product(found: Inventory, product: Product, count: int) -> None:
    whole = product.a_bits + product.b_bits
    soft = [sorted((len(tile.a), len(tile.b))) for tile in product.tiles if not tile.hard]
    hard = sum(len(tile.a) + len(tile.b) for tile in product.tiles if tile.hard)
    digits = sum(ceil_div(narrow, 2) * (wide + 2) for narrow, wide in soft)
    parts = 0.6 * digits if not hard else min(digits, whole)
    found.add(count, 2 * hard + digits + parts + whole, 0)
    joins = whole * (len(product.tiles) > 1)
    rows = product.soft_bits + 2 * digits
    found.product_logic_bits += count * (rows * (1 if product.dsp else _RECODED) + joins)


def _count_cells(found: Inventory, path: Datapath) -> None:
    layout, weight = path.layout, path.weight.bits
    carried = path.x.bits + path.z.bits
    summed = path.line_sum.bits + path.tap_sum_bits * path.shares_products
    diagonals = min(layout.rows, path.channels)
    passing = 2 * layout.cells - diagonals * layout.is_full
    found.add(passing, carried + summed, 0)
    # In a full array, a row's first cell has nothing to add to.
    found.add(passing - path.channels * layout.is_full, 0, summed)
    if not layout.is_full:
        found.add(layout.cells + diagonals, 8, carried + summed)
    change = max(path.error.bits - max(path.update_shift, 0), 2)
    pair = path.x.bits * path.shares_products
    leak = 2 * weight * path.spec.guard.leak
    # An update that needs no rounding has no such stage. The search needs a bit never to cost less.
    found.add(layout.cells, change, change + pair + 2 * weight + leak)
    # The more bits above the weight's, the wider the test in each bit of its limiter.
    found.add(layout.cells, 0, weight * min(max(change - weight, 0), 4))
    found.add(layout.cells, *_CELL_CONTROL)
    found.add_ring(layout.cells, layout.turns, weight)
    if layout.multipass:
        taps = [path.tap_sum_bits] * path.shares_products
        for bits in (path.z.bits + 1, path.x.bits, *taps, path.line_sum.bits + 5):
            found.add_memory(1, path.channels - layout.rows, bits)


def _count_lines(found: Inventory, path: Datapath) -> None:
    layout, timing, n = path.layout, path.timing, path.channels
    lines, width = len(layout.lines), layout.width
    u, x, y, z = path.input.bits, path.x.bits, path.output.bits, path.z.bits
    total = y + path.line_sum.bits * path.shares_products
    found.add(lines, total + x * path.shares_products + y + z, total + 3 * z)
    found.add(lines, *_LINE_CONTROL)
    found.add_memory(lines, width * (path.update_delay + 1), y + 1)
    found.add(n, u if timing.overlapped else max(u, y), u * (width > 1))
    if timing.overlapped:
        found.add(n * (width > 1), y, 0)
        found.add_memory(lines, timing.capacity, width * y)
    for line in layout.lines:
        found.add(path.stages.x - path.spec.remove_dc - path.taken(line), u, 0)
    if path.spec.remove_dc:
        state = 3 * x + 2 * path.dc_shift - 2
        found.add_ring(lines, width, state)
        gears = (path.dc_shift - DC_FIRST_SHIFT).bit_length()
        found.add(lines, 0, 3 * x + path.dc_shift + gears * (x + path.dc_shift / 2))


def _count_step(found: Inventory, path: Datapath) -> None:
    step, layout = path.step, path.layout
    lines = len(layout.lines)
    if not step.varies:
        rows = step.gain.bit_count() * path.stages.scales_update
        found.add(lines, (rows + 1) * path.output.bits * bool(rows), rows * path.output.bits)
        return
    last_lag = layout.rows - 1 + layout.lines[-1].start
    found.add(last_lag + Phase.COMMAND, step.gain_square_bits, 0)
    found.add(layout.lines[-1].start + 2, step.gain_bits, 0)
    if not (normaliser := step.normaliser):
        return
    quotient = step.numerator_bits
    found.add(1, 4 * quotient, 12 * quotient + step.gain_square_bits)
    for power in (normaliser.x, normaliser.y):
        found.add(lines, power.bits - power.operand.bits, power.bits)
        smoothing = (2 * normaliser.smoothing_mantissa.bit_count() + 1) * power.bits
        found.add(1, 3 * power.bits + normaliser.smoothing_shift, 4 * power.bits + smoothing)


def _count_ports(found: Inventory, path: Datapath) -> None:
    options, layout = path.spec.ports, path.layout
    found.add(options.tlast + options.tuser, path.timing.capacity, 0)
    found.add(options.tid * path.channels, path.input.bits + 1, path.output.bits / 2)
    if options.tuser:
        found.add_memory(1, path.update_delay + 1, 1)
    if path.starts_from_matrix and not layout.is_full:
        found.add(layout.cells * path.weight.bits, 1, layout.turns / 12)


def _count_control(found: Inventory, path: Datapath) -> None:
    layout, lines = path.layout, len(path.layout.lines)
    found.add(1, *_CONTROL_PORT)
    copies = {"WEIGHT": (layout.cells, layout.turns), "DC": (lines, layout.width)}
    for register in path.registers.buffer:
        count, depth = copies.get(register.name, (1, 1))
        found.add(count, register.bits * (depth == 1), 3 * register.bits)
        found.add(1 + lines * (register.name == "WEIGHT"), register.bits, 0)
        if depth > 1:
            found.add_memory(count, depth, register.bits)
