"""The global rule, (11) of Douglas and Cichocki: W += eta (I - y y^T) W, on a square of cells."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Format, Values
from decorrgen.spec.base import Spec
from decorrgen.spec.datapath import MAX_WORD_BITS, RATE_FRAC, Datapath, Places, Width
from decorrgen.spec.inventory import Inventory
from decorrgen.spec.layout import Layout, Place
from decorrgen.spec.product import Product
from decorrgen.spec.step import OutputLaw, floor_log2
from decorrgen.spec.timing import PRODUCT

# gain^2 keeps this many bits at its steady value, so that it balances z z^T to a part in 1,000.
_RATE_BITS = 10
_U_HEADROOM = 2


@dataclass(frozen=True)
class Square(Layout):
    """A cell for each weight. x and u run down the columns; z and the sums run along the rows."""

    @property
    def cells(self) -> int:
        return self.channels**2

    @property
    def turns(self) -> int:
        return 1

    @property
    def crossing(self) -> int:
        return self.channels

    def places(self) -> Iterator[Place]:
        return (Place(i, j, 0) for i, j in np.ndindex(self.channels, self.channels))


class GlobalPath(Datapath):
    equation = "W(k+1) = W(k) + η (I − y(k−D) y(k−D)ᵀ) W(k−D)"  # noqa: RUF001
    law = OutputLaw()
    keeps_sign = False

    @cached_property
    def places(self) -> Places:
        return np.arange(self.channels**2).reshape(self.channels, -1)

    @property
    def layouts(self) -> Sequence[Layout]:
        return (Square(self.channels, 1),)

    @property
    def prelude(self) -> int:
        """u = W^T z: the product, the way down a column, the rounding."""
        return PRODUCT + self.channels + 1

    @property
    def u_sum(self) -> Format:
        bits = self.tap.bits + self.z.bits + floor_log2(self.channels)
        return Format(bits, self.tap.frac + self.z.frac)

    @property
    def u(self) -> Format:
        bits = max(self.tap.bits, self.z.bits)
        return Format(bits, bits - self.weight.int_bits - _U_HEADROOM)

    @property
    def u_shift(self) -> int:
        return self.u_sum.frac - self.u.frac

    @cached_property
    def rate_frac(self) -> int:
        step = self.spec.step
        divisor = self.law.divisor(step.delta, 0, self.channels) if step.normalize else 1
        steady = math.log2(step.size / divisor) + self.step.shift
        return min(max(_RATE_BITS - math.floor(steady), RATE_FRAC), 2 * self.step.gain_frac)

    @property
    def error(self) -> Format:
        """gain^2 W - z u^T, exactly, in a word that reaches W's last bit."""
        reach = self.weight.frac - self.step.shift
        frac = max(self.rate_frac + self.tap.frac, self.z.frac + self.u.frac, reach)
        return Format(self.z.int_bits + self.u.int_bits + 1 + frac, frac)

    @property
    def growth_zeros(self) -> int:
        return self.error.frac - self.rate_frac - self.tap.frac

    @property
    def decay_zeros(self) -> int:
        return self.error.frac - self.z.frac - self.u.frac

    @property
    def update_operand_bits(self) -> tuple[int, int]:
        return self.z.bits, self.u.bits

    @property
    def initial_gain(self) -> float:
        return float(np.abs(self.initial_values).max())

    @property
    def runaway_weight(self) -> int:
        """Halfway from the leak's threshold to the rail. Only an unstable update gets there."""
        return (self.leak_weight + self.weight.max_code + 1) // 2

    def array_products(self) -> Counter[Product]:
        operands = [self.x.bits, self.z.bits, *[self.rate_frac + 2] * self.step.varies]
        each = [*(self.product(self.tap.bits, bits) for bits in operands), self.update_product()]
        return Counter(each * self.layout.cells)

    def count_array(self, found: Inventory) -> None:
        n, cells, tap = self.channels, self.layout.cells, self.tap.bits
        sums = self.line_sum.bits + self.u_sum.bits
        rate = (self.rate_frac + 1) * self.step.varies
        carried = self.x.bits + 2 * self.z.bits + self.u.bits + rate
        found.add(cells, carried + sums + (tap + 1) * self.prelude, sums + self.error.bits + tap)
        found.add_memory(cells, self.update_delay + 1, tap)
        found.add(n, self.z.bits * self.prelude + self.u.bits + rate, 2 * self.u.bits + rate)

    def check_start(self, w: Values) -> None:
        taps = np.floor(np.rint(w / self.weight.lsb) / 2**self.tap_shift)
        if np.linalg.matrix_rank(taps) < self.channels:
            raise InputError(
                "initial_weight is singular as the multipliers see it, in steps of "
                f"{self.tap.lsb:g}, and the global rule cannot raise W's rank"
            )
        if self.spec.guard.restart and self.weight_code(self.initial_gain) >= self.runaway_weight:
            raise InputError(
                f"initial_weight is so near the limit of formats.weight = {self.weight} "
                "that the core would restart for ever"
            )

    def widths(self) -> list[Width]:
        bits = max(self.u_sum.bits + 1 - min(self.u_shift, 0), self.u_shift + 1)
        keys = "formats.update_bits or formats.multiplier_bits"
        return [
            Width("the sum W^T z", bits, MAX_WORD_BITS, keys),
            Width("u", self.u.bits, 32, keys),
            *super().widths(),
        ]


class RuleSpec(Spec):
    path_type = GlobalPath

    def _resolve_rule(self) -> None:
        # (33) divides by the output's level, so its delta does not follow the input's.
        self._fill("step", size=2.0**-10, delta=0.5)
        if self.step.size < 0:
            raise InputError(
                'step.size must be positive with rule = "global", which diverges otherwise. '
                "A negative initial_weight alone inverts its outputs"
            )
        if self.array.cells not in ("full", "auto") and self.array.cells < self.channels**2:
            raise InputError(
                f'rule = "global" does not fold, and needs array.cells = {self.channels**2} or '
                '"full". A cascade (layers = 2) folds'
            )
