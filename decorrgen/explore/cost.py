"""What a core costs, counted from its architecture and not yet from synthesis."""

from collections import Counter
from dataclasses import dataclass

from decorrgen.spec import Datapath

# Counters, valid bits and flags, which do not depend on the formats.
_CONTROL_BITS, _LINE_CONTROL_BITS = 200, 30


@dataclass(frozen=True)
class Cost:
    weight_bits: int  # W alone
    stored_bits: int  # every register and memory
    multipliers: int
    multiplier_sizes: str  # such as "16 of 18x16, 10 of 16x16"
    # Stored bits plus the multipliers' one-bit products: each is about a flip-flop's area.
    cost: int


def cost_of(path: Datapath) -> Cost:
    n, step, timing = path.channels, path.step, path.timing
    x, y, z, tap = path.x.bits, path.output.bits, path.z.bits, path.tap.bits
    sizes: Counter[tuple[int, int]] = Counter()
    sizes[tap, x] += n * n
    sizes[z, z] += path.cells

    crossing = x + (tap + x) + path.line_sum.bits + z + 5
    cell = path.weight.bits + 2 * z + max(path.error.bits - path.update_shift + 1, 2) + 4
    skew = x * (timing.x - timing.front_end + (n - 1) / 2)
    history = (max(timing.capacity, path.update_delay + 1) + 2) * (y + 1)
    line = path.input.bits + skew + y + z + history + _LINE_CONTROL_BITS
    shared = _CONTROL_BITS
    if path.spec.remove_dc:
        line += 3 * x + 2 * path.dc_shift
    if path.stages.scales_update:
        sizes[y, step.gain_bits] += n
        line += y + step.gain_bits
    if normaliser := step.normaliser:
        line += step.gain_bits + 2 * step.gain_square_bits
        sizes[step.gain_bits, step.gain_bits] += 1
        sizes[normaliser.x.root_bits, normaliser.y.root_bits] += 1
        shared += 10 * step.gain_square_bits
        for power in (normaliser.x, normaliser.y):
            sizes[power.operand.bits, power.operand.bits] += n
            line += 2 * power.operand.bits + power.bits
            shared += 5 * power.bits

    stored = round(n * n * crossing + path.cells * cell + n * line + shared)
    return Cost(
        weight_bits=path.cells * path.weight.bits,
        stored_bits=stored,
        multipliers=sizes.total(),
        multiplier_sizes=", ".join(f"{count} of {a}x{b}" for (a, b), count in sizes.items()),
        cost=stored + sum(count * a * b for (a, b), count in sizes.items()),
    )
