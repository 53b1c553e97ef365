"""Pipelined products. Each takes PRODUCT clocks, however it is built.

Only a tile meant for a hard multiplier is written as `*`, between registers with no reset and no
enable, which is what DSP blocks absorb. The rest is adders, which no tool takes for a multiplier.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amaranth import C, Cat, Module, Mux, Value

from decorrgen.hdl.arithmetic import with_sign, wrapped
from decorrgen.hdl.block import stage
from decorrgen.spec.product import Product

_ICE40_BITS = 17  # 16, and the zero that stands for an unsigned operand's sign


class _Term(NamedTuple):
    value: Value
    shift: int


def multiply(m: Module, name: str, a: Value, b: Value, product: Product) -> Value:
    a, b = with_sign(a), with_sign(b)
    if (len(a), len(b)) != (product.a_bits, product.b_bits):
        raise ValueError(f"{name} is {len(a)}x{len(b)} bits, and was planned as {product}")
    hard: list[_Term] = []
    soft: list[_Term] = []
    for tile in product.tiles:
        left, right = _piece(a, tile.a), _piece(b, tile.b)
        shift = tile.a.start + tile.b.start + tile.doubled
        if tile.hard:
            label = f"{name}_hard{len(hard) or ''}"
            operands = stage(m, f"{label}_a", left), stage(m, f"{label}_b", right)
            hard.append(
                _Term(stage(m, label, with_sign(operands[0]) * with_sign(operands[1])), shift)
            )
        else:
            narrow, wide = sorted((left, right), key=len)
            soft += _digit_products(narrow, wide, shift)
    if len(product.tiles) == len(hard) == 1 and max(len(a), len(b)) <= _ICE40_BITS:
        # Yosys 0.71 drops an iCE40 multiplier that two whole registers follow. Two parts are safe.
        (whole, _), bits = hard[0], len(a) + len(b)
        parts = stage(m, f"{name}_low", whole[:1]), stage(m, f"{name}_high", whole[1:bits])
        return Cat(parts).as_signed()
    return _finish(m, name, hard, soft, len(a) + len(b))


def multiply_by_constant(m: Module, name: str, value: Value, factor: int) -> Value:
    rows = _rows(value, factor)
    pairs = [_total(rows[first : first + 2]) for first in range(0, len(rows), 2)]
    return _finish(m, name, [], pairs, len(value) + factor.bit_length())


def times(value: Value, factor: int) -> Value:
    """A product with a positive constant, within the clock."""
    total = _total(_rows(value, factor))
    return total.value.shift_left(total.shift)


def _piece(operand: Value, bits: range) -> Value:
    piece = operand[bits.start : bits.stop]
    return piece.as_signed() if bits.stop == len(operand) else piece


def _rows(value: Value, factor: int) -> list[_Term]:
    return [_Term(value, bit) for bit in range(factor.bit_length()) if factor >> bit & 1]


def _digit_products(digits: Value, other: Value, shift: int) -> Iterator[_Term]:
    """`other` times each two bits of `digits`."""
    zero = C(0, other.shape())
    for low in range(0, len(digits), 2):
        *lower, upper = (
            Mux(digits[bit], other, zero).shift_left(bit - low)
            for bit in range(low, min(low + 2, len(digits)))
        )
        if digits.shape().signed and low + 2 >= len(digits):
            yield _Term(lower[0] - upper if lower else -upper, shift + low)
        else:
            yield _Term(lower[0] + upper if lower else upper, shift + low)


def _finish(m: Module, name: str, hard: list[_Term], soft: list[_Term], bits: int) -> Value:
    """`hard` is two clocks old, and `soft` is new. Adds them up by the third clock."""

    def staged(label: str, term: _Term) -> _Term:
        return _Term(stage(m, label, wrapped(with_sign(term.value), bits - term.shift)), term.shift)

    soft = sorted(soft, key=lambda term: term.shift)
    soft = [staged(f"{name}_digit{index}", term) for index, term in enumerate(soft)]
    group = max(len(soft) if hard else math.ceil(math.sqrt(len(soft))), 1)
    parts = [
        staged(f"{name}_part{first // group}", _total(soft[first : first + group]))
        for first in range(0, len(soft), group)
    ]
    total = staged(name, _total(hard + parts))
    return total.value.shift_left(total.shift)


def _total(terms: Sequence[_Term]) -> _Term:
    least = min(term.shift for term in terms)
    first, *rest = (term.value.shift_left(term.shift - least) for term in terms)
    return _Term(sum(rest, first), least)
