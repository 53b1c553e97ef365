"""Rounding and saturation as logic."""

from amaranth import C, Cat, Mux, Value, signed

from decorrgen.fixedpoint import Rounding


def rounded(value: Value, shift: int, mode: Rounding) -> Value:
    """Signed `value` / 2^shift, in as many bits as that needs."""
    if shift <= 0:
        return value.shift_left(-shift)
    value = Cat(value, value[-1].replicate(max(shift + 1 - len(value), 0))).as_signed()
    quotient, half = value.shift_right(shift), value[shift - 1]
    if mode is Rounding.FLOOR:
        return quotient
    if mode is Rounding.HALF_EVEN:
        half &= Cat(value[: shift - 1], quotient[0]).any()
    return quotient + half


def overflows(value: Value, bits: int) -> Value:
    if len(value) <= bits:
        return C(0)
    signs = value[bits - 1 :]
    return signs.any() & ~signs.all()


def saturated(value: Value, bits: int) -> Value:
    """Signed `value` in exactly `bits` bits."""
    if len(value) <= bits:
        return value | C(0, signed(bits))
    limit = Cat((~value[-1]).replicate(bits - 1), value[-1])
    return Mux(overflows(value, bits), limit, value[:bits]).as_signed()
