"""How the step is realised: eta = gain^2 * 2^-shift, with 0 <= gain <= 1.

Both factors of y y^T are scaled by the gain, once per line. That halves the range of scales a
word must span, and leaves every cell a constant shift.
"""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

from decorrgen.fixedpoint import Format
from decorrgen.spec.tables import Step

FIXED_GAIN_FRAC = 8
VARYING_GAIN_FRAC = 15
SMOOTHING_MANTISSA_BITS = 6
# The power estimates see x to 1/128 of delta and y to 1/128, in words that square cheaply.
POWER_FRAC = 7
MAX_POWER_OPERAND_BITS = 22
DIVISOR_EXTRA_FRAC = 2
# At run time the step is an unsigned word, in which the spec's step leaves this many bits spare.
SETTING_BITS, SETTING_HEADROOM = 32, 4


@dataclass(frozen=True)
class PowerPath:
    """One of the smoothed powers beta_x and beta_y."""

    operand: Format  # what is squared
    initial: int  # beta(0), with twice the operand's fraction bits
    bits: int  # of beta, unsigned

    @property
    def root_bits(self) -> int:
        return (self.bits + 1) // 2


@dataclass(frozen=True)
class Normaliser:
    """gain = isqrt(numerator // (delta + (rx * (one + ry) >> divisor_shift))), at most 1."""

    x: PowerPath
    y: PowerPath
    smoothing_mantissa: int  # 1 - lambda = mantissa * 2^-smoothing_shift
    smoothing_shift: int
    delta: int
    divisor_shift: int
    numerator: int

    @property
    def y_factor_bits(self) -> int:
        """Of one + ry, unsigned."""
        return ((1 << self.y.root_bits) - 1 + (1 << self.y.operand.frac)).bit_length()


@dataclass(frozen=True)
class Setting:
    """eta0 = code * 2^-frac, for a step that the control port sets.

    The code, shifted left by `shift`, is a normalised step's numerator or a fixed one's gain^2.
    """

    frac: int
    initial: int
    shift: int = 0

    @classmethod
    def of(cls, size: Fraction) -> "Setting":
        frac = SETTING_BITS - SETTING_HEADROOM + floor_log2(1 / size)
        return cls(frac, round(size * _two_to(frac)))

    def shifted(self, code: int) -> int:
        return math.floor(code * _two_to(self.shift))


@dataclass(frozen=True)
class StepPath:
    shift: int
    gain_frac: int
    gain: int  # the constant, or the normaliser's value before its first result
    normaliser: Normaliser | None
    setting: Setting | None = None

    @property
    def varies(self) -> bool:
        return bool(self.normaliser or self.setting)

    @property
    def numerator_bits(self) -> int:
        assert self.normaliser
        if self.setting:
            return SETTING_BITS + self.setting.shift
        return max(self.normaliser.numerator.bit_length(), 1)

    @property
    def gain_bits(self) -> int:
        """Unsigned, up to and including 1."""
        return self.gain_frac + 1

    @property
    def gain_square_bits(self) -> int:
        return 2 * self.gain_frac + 1


def derive_step(step: Step, channels: int, x: Format, y: Format, settable: bool) -> StepPath:
    size = Fraction(step.size)
    setting = Setting.of(size) if settable else None
    if setting and not step.normalize:
        setting = replace(setting, shift=2 * VARYING_GAIN_FRAC - SETTING_BITS)
        root = math.isqrt(setting.shifted(setting.initial))
        return StepPath(setting.frac - SETTING_BITS, VARYING_GAIN_FRAC, root, None, setting)
    if not step.normalize:
        shift = floor_log2(1 / size)
        gain = Fraction(round(math.sqrt(size * _two_to(shift)) * 2**FIXED_GAIN_FRAC))
        gain /= 2**FIXED_GAIN_FRAC
        return StepPath(shift, floor_log2(gain.denominator), gain.numerator, None)

    x_frac = POWER_FRAC - floor_log2(Fraction(step.delta))
    x_bits = min(max(x.int_bits + x_frac, 2), MAX_POWER_OPERAND_BITS)
    x_power = _power_path(x.with_bits(x_bits), channels, step.initial_power)
    y_power = _power_path(y.with_frac(POWER_FRAC), channels, step.initial_power)

    divisor_scale = _two_to(x_power.operand.frac + DIVISOR_EXTRA_FRAC)
    delta = max(round(Fraction(step.delta) * divisor_scale), 1)
    shift = floor_log2(delta / divisor_scale / size)

    rate = 1 - Fraction(step.smoothing)
    rate_scale = _two_to(SMOOTHING_MANTISSA_BITS - 1 - floor_log2(rate))
    rate = round(rate * rate_scale) / rate_scale

    scale = divisor_scale * _two_to(shift + 2 * VARYING_GAIN_FRAC)
    if setting:
        setting = replace(setting, shift=floor_log2(scale) - setting.frac)
    normaliser = Normaliser(
        x=x_power,
        y=y_power,
        smoothing_mantissa=rate.numerator,
        smoothing_shift=floor_log2(rate.denominator),
        delta=delta,
        divisor_shift=POWER_FRAC - DIVISOR_EXTRA_FRAC,
        numerator=setting.shifted(setting.initial) if setting else math.floor(size * scale),
    )
    return StepPath(shift, VARYING_GAIN_FRAC, 0, normaliser, setting)


def _power_path(operand: Format, channels: int, initial_power: float) -> PowerPath:
    initial = round(Fraction(initial_power) * _two_to(2 * operand.frac))
    largest = max(channels * operand.min_code**2, initial)
    return PowerPath(operand, initial, largest.bit_length())


def _two_to(exponent: int) -> Fraction:
    return Fraction(2) ** exponent


def floor_log2(value: Fraction | int) -> int:
    estimate = value.numerator.bit_length() - value.denominator.bit_length()
    return estimate - (value < _two_to(estimate))
