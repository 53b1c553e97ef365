"""Every format, shift and delay of a core, derived once from its Spec.

This is all that the golden model and the RTL share. docs/arithmetic.md gives the same
derivation in words.
"""

import math
from collections import Counter
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Format
from decorrgen.fixedpoint.convert import MAX_CODE_BITS
from decorrgen.spec.layout import Layout, ceil_div, full_layout, layout_within
from decorrgen.spec.matrix import Matrix, is_indefinite
from decorrgen.spec.ports import Interface
from decorrgen.spec.product import Product
from decorrgen.spec.registers import RegisterMap
from decorrgen.spec.step import StepPath, derive_step, floor_log2
from decorrgen.spec.timing import Stages, Timing

if TYPE_CHECKING:
    from decorrgen.spec.local import LocalSpec

# The golden model works in 64-bit words, and keeps one bit for rounding offsets.
MAX_WORD_BITS = 63
MAX_ROOT_OPERAND_BITS = 52
# The leak outruns the fastest growth by this factor or more.
LEAK_MARGIN = Fraction(5, 4)

# The DC estimate moves by 2^-shift of x(k - DC_DELAY). The shift starts at DC_FIRST_SHIFT, and
# rises by one at sample DC_FIRST_CHANGE and at each doubling of that.
DC_DELAY = 2
DC_FIRST_SHIFT = 3
DC_FIRST_CHANGE = 64


class Datapath:
    def __init__(self, spec: "LocalSpec") -> None:
        self.spec = spec
        self.channels = spec.channels
        self.weight_count = spec.channels * (spec.channels + 1) // 2
        self.controlled = spec.control != "none"
        self.rounding = spec.formats.rounding
        self.update_delay = spec.array.update_delay
        self.restart_delay = spec.guard.restart_delay
        self.dc_shift = floor_log2(spec.dc.time_constant)
        self.dc_extra_bits = spec.dc.extra_bits if spec.remove_dc else 0

        self.input = spec.formats.input
        self.output = spec.formats.output
        self.weight = spec.formats.weight
        # The input shift only moves the binary point, so it cannot clip.
        self.x = Format(
            self.input.bits + self.dc_extra_bits,
            self.input.frac + self.dc_extra_bits - spec.input_shift,
        )
        self.dc = Format(self.x.bits + 1, self.x.frac)  # the estimate, as x sees it
        self.tap = self.weight.with_bits(spec.formats.multiplier_bits)
        self.line_sum = Format(
            self.tap.bits + self.x.bits + floor_log2(self.channels), self.tap.frac + self.x.frac
        )
        self.z = self.output.with_bits(spec.formats.update_bits + spec.formats.update_guard_bits)

    @cached_property
    def step(self) -> StepPath:
        return derive_step(self.spec.step, self.channels, self.x, self.output, self.controlled)

    @cached_property
    def registers(self) -> RegisterMap:
        return RegisterMap(self)

    @property
    def interface(self) -> Interface:
        return Interface(self)

    @property
    def tap_shift(self) -> int:
        return self.weight.frac - self.tap.frac

    @property
    def output_shift(self) -> int:
        return self.line_sum.frac - self.output.frac

    @property
    def z_shift(self) -> int:
        return self.output.frac + self.step.gain_frac - self.z.frac

    @property
    def z_zeros(self) -> int:
        """Low bits of z that are finer than anything it is made from. No product needs them."""
        return 0 if self.step.gain_frac else max(-self.z_shift, 0)

    @cached_property
    def z_aligned(self) -> Format:
        """z with zeros appended, until its square lines up with gain^2 and reaches W's last bit."""
        reach = ceil_div(self.weight.frac - self.step.shift, 2)
        return self.z.with_frac(max(self.z.frac, self.step.gain_frac, reach))

    @property
    def error(self) -> Format:
        """gain^2 I - z z^T, exactly."""
        return Format(2 * self.z_aligned.bits + 1, 2 * self.z_aligned.frac)

    @property
    def identity_shift(self) -> int:
        """Zeros appended to gain^2 to put it in the error's format."""
        return self.error.frac - 2 * self.step.gain_frac

    @property
    def update_shift(self) -> int:
        return self.error.frac + self.step.shift - self.weight.frac

    @property
    def starts_from_matrix(self) -> bool:
        return isinstance(self.spec.initial_weight, tuple)

    @cached_property
    def initial_values(self) -> Matrix:
        """W(0)."""
        given, n = self.spec.initial_weight, self.channels
        if isinstance(given, tuple):
            return given
        return tuple((0.0,) * i + (given,) + (0.0,) * (n - 1 - i) for i in range(n))

    def weight_code(self, value: float) -> int:
        return round(math.ldexp(value, self.weight.frac))

    @cached_property
    def initial_codes(self) -> list[int]:
        """W(0)'s upper triangle, by rows."""
        return [self.weight_code(w) for i, row in enumerate(self.initial_values) for w in row[i:]]

    @property
    def initial_gain(self) -> float:
        """W(0)'s largest diagonal entry."""
        given = self.spec.initial_weight
        return max(row[i] for i, row in enumerate(given)) if isinstance(given, tuple) else given

    @property
    def overload_weight(self) -> int:
        """A clipped output counts as overload only where a restart would lower the gain."""
        return 2 * self.weight_code(self.initial_gain)

    @property
    def leak_weight(self) -> int:
        """Row and column i leak while w_ii is this or more."""
        return math.ceil(math.ldexp(self.spec.guard.leak_above, self.weight.bits - 1))

    @property
    def weight_limit(self) -> float:
        """The value beyond which a diagonal weight cannot settle."""
        return self.weight.lsb * (
            self.leak_weight if self.spec.guard.leak else self.weight.max_code
        )

    @property
    def leak_shift(self) -> int:
        fastest_growth = Fraction(2) ** (self.weight.frac - self.step.shift)
        shift = floor_log2(self.leak_weight / (fastest_growth * LEAK_MARGIN))
        return min(max(shift, 1), self.weight.bits - 1)

    @cached_property
    def layout(self) -> Layout:
        cells = self.spec.array.cells
        if isinstance(cells, str):
            return full_layout(self.channels)
        return layout_within(self.channels, cells)

    @property
    def commands_take_a_slot(self) -> bool:
        """Whether a command to the control port takes the place of a sample."""
        return self.controlled and not self.layout.is_full

    @property
    def shares_products(self) -> bool:
        return self.spec.array.shared_products and self.channels > 1

    @property
    def tap_sum_bits(self) -> int:
        """Of the taps that a line's shared products count too often."""
        return self.tap.bits + (self.channels - 1).bit_length()

    def product(self, a_bits: int, b_bits: int) -> Product:
        return Product(a_bits, b_bits, self.spec.array.dsp_size)

    def square(self, bits: int) -> Product:
        return Product(bits, bits, self.spec.array.dsp_size, square=True)

    def update_product(self, square: bool) -> Product:
        dsp = None if self.spec.array.lut_update else self.spec.array.dsp_size
        bits = self.z.bits - self.z_zeros
        return Product(bits, bits, dsp, square)

    def products(self, shared: bool | None = None) -> Counter[Product]:
        """Every product of two variables. An unsigned operand counts a zero for its sign."""
        layout, step = self.layout, self.step
        lines = len(layout.lines)
        diagonals = lines if layout.is_full else 0  # cells that hold nothing but a w_ii
        others = layout.cells - diagonals
        found: Counter[Product] = Counter()
        if self.shares_products if shared is None else shared:
            found[self.product(self.tap.bits, self.x.bits + 1)] += others
            found[self.product(self.tap_sum_bits, self.x.bits)] += lines
        else:
            found[self.product(self.tap.bits, self.x.bits)] += 2 * others + diagonals
        found[self.update_product(square=False)] += others
        found[self.update_product(square=True)] += diagonals
        if step.varies:
            found[self.product(self.output.bits, step.gain_bits)] += lines
        if normaliser := step.normaliser:
            found[self.square(min(normaliser.x.operand.bits, self.x.bits))] += lines
            found[self.square(min(normaliser.y.operand.bits, self.output.bits))] += lines
            found[self.product(normaliser.x.root_bits + 1, normaliser.y_factor_bits + 1)] += 1
        found[self.square(step.gain_bits)] += step.varies
        return +found

    @property
    def dsp_count(self) -> int:
        return sum(count * product.dsp_count for product, count in self.products().items())

    def stages_of(self, layout: Layout) -> Stages:
        step, root_bits = self.step, None
        if step.normaliser:
            root_bits = (step.normaliser.x.root_bits, step.normaliser.y.root_bits, step.gain_bits)
        return Stages(layout, step.gain_frac > 0, root_bits)

    @cached_property
    def stages(self) -> Stages:
        return self.stages_of(self.layout)

    @property
    def affordable_cycles(self) -> int | None:
        """Clocks a sample, if the spec gives both rates."""
        array = self.spec.array
        if array.clock is None or array.sample_rate is None:
            return None
        return math.floor(Fraction(array.clock) / Fraction(array.sample_rate))

    @cached_property
    def timing(self) -> Timing:
        """The fastest schedule at which every loop closes within the samples it is given."""
        loops = self.stages.loops
        cycles = max(
            self.layout.turns,
            ceil_div(loops.update, self.update_delay + 1),
            ceil_div(loops.restart, self.restart_delay + 1) if self.spec.guard.restart else 1,
            ceil_div(loops.step, self.spec.step.interval),
        )
        return Timing.choose(self.stages, cycles, self.affordable_cycles, self.interface.transfers)

    def taken(self, line: range) -> int:
        """When a line's input leaves its buffer: when it is needed, or the next sample is due."""
        last = self.layout.crossing - 1 if self.layout.multipass else line[-1]
        return min(self.stages.x - self.spec.remove_dc, self.timing.cycles_per_sample - last)

    @property
    def keeps_up(self) -> bool:
        affordable = self.affordable_cycles
        return affordable is None or self.timing.cycles_per_sample <= affordable

    def check(self) -> None:
        """Refuse keys that contradict each other, and words too wide to model exactly."""
        formats = self.spec.formats
        for key, bits, word, fmt in (
            ("multiplier_bits", formats.multiplier_bits, "weight", self.weight),
            ("update_bits", formats.update_bits, "output", self.output),
        ):
            if bits > fmt.bits:
                raise InputError(
                    f"formats.{key} = {bits} is more than the {fmt.bits} bits "
                    f"of formats.{word} = {fmt}"
                )
        self._check_initial_weight()
        for word, fmt in (("input", self.input), ("output", self.output)):
            if fmt.bits > (lane := self.interface.lane_bits(fmt)):
                raise InputError(f"formats.{word} = {fmt} does not fit ports.lane_bits = {lane}")
        for node, bits, limit, keys in self._widths():
            if bits > limit:
                raise InputError(
                    f"{node} needs {bits} bits, and the limit is {limit}: change {keys}"
                )
        if not self.keeps_up:
            cure = "array.update_delay" if self.layout.is_full else "array.cells"
            raise InputError(
                f"a sample takes {self.timing.cycles_per_sample} clocks, and array.clock gives "
                f"{self.affordable_cycles} at array.sample_rate: raise array.clock"
                + f" or {cure}"
                * (self.timing.cycles_per_sample > self.interface.transfers)
            )

    def _check_initial_weight(self) -> None:
        given = self.spec.initial_weight
        rows = given if isinstance(given, tuple) else ((given,),)
        if isinstance(given, tuple) and len(given) != self.channels:
            raise InputError(
                f"initial_weight has {len(given)} rows, and the spec has {self.channels} channels"
            )
        for value in (max(map(max, rows)), min(map(min, rows))):
            if not self.weight.min_code <= self.weight_code(value) <= self.weight.max_code:
                raise InputError(
                    f"initial_weight's {value:g} does not fit formats.weight = {self.weight}"
                )
        if self.starts_from_matrix and self.spec.guard.restart and is_indefinite(rows):
            raise InputError(
                "initial_weight has a negative eigenvalue, so W would diverge and restart for ever"
            )

    def _widths(self) -> list[tuple[str, int, int, str]]:
        update_keys = "formats.update_bits, formats.output, formats.weight or step.size"
        sum_keys = "formats.input, formats.multiplier_bits or formats.output"
        tap_keys = "formats.weight or formats.multiplier_bits"
        sum_bits = max(self.line_sum.bits - min(self.output_shift, 0), self.output_shift + 1)
        error_bits = max(self.error.bits, self.update_shift + 1)
        widths = [
            ("x", self.x.bits, MAX_CODE_BITS, "formats.input or dc.extra_bits"),
            ("the part of W below the multiplier", self.tap_shift, MAX_CODE_BITS, tap_keys),
            ("the sum W x", sum_bits, MAX_WORD_BITS, sum_keys),
            ("the update I - y y^T", error_bits, MAX_WORD_BITS, update_keys),
        ]
        if normaliser := self.step.normaliser:
            power_keys = "step.initial_power, step.smoothing or step.delta"
            power_bits = max(normaliser.x.bits, normaliser.y.bits)
            smoothed_bits = power_bits + normaliser.smoothing_shift
            widths += [
                ("the signal power", power_bits, MAX_ROOT_OPERAND_BITS, power_keys),
                ("the smoothed signal power", smoothed_bits, MAX_WORD_BITS, power_keys),
                ("the step's quotient", self.step.numerator_bits, 62, "step.delta"),
            ]
        return widths
