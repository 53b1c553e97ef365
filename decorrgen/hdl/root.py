"""A square root, one bit a clock."""

from amaranth import C, Cat, Module, Mux, Signal, Value

from decorrgen.hdl.block import stage, wire


def square_root(
    m: Module, start: Value, numerator: Value, divisor: Value | None, bits: int
) -> tuple[Signal, Signal]:
    """floor(sqrt(numerator / divisor)) and a pulse, `bits` + 1 clocks after `start`.

    This is the schoolbook square root with the divisor in the place of 1, so the division costs
    no extra clocks. The root is 0 after reset, and holds until the next start.
    """
    first_step = (C(1) if divisor is None else divisor).shift_left(2 * (bits - 1))
    root = Signal(bits)
    bits_left = Signal(range(bits + 1))
    remainder = Signal(len(numerator), reset_less=True)
    step = Signal(len(first_step), reset_less=True)
    cross_term = Signal(len(first_step) + 2, reset_less=True)

    def join(a: Value, b: Value) -> Value:
        # Without a divisor the two terms have no bit in common, and need no adder.
        return a | b if divisor is None else a + b

    reduced = wire(m, "reduced", remainder - join(cross_term, step))
    fits = wire(m, "fits", ~reduced[-1])
    with m.If(start):
        m.d.sync += [
            bits_left.eq(bits),
            remainder.eq(numerator),
            step.eq(first_step),
            cross_term.eq(0),
        ]
    with m.Elif(bits_left.any()):
        m.d.sync += [
            bits_left.eq(bits_left - 1),
            remainder.eq(Mux(fits, reduced[: len(remainder)], remainder)),
            step.eq(step[2:]),
            cross_term.eq(Mux(fits, join(cross_term[1:], step), cross_term[1:])),
            root.eq(Cat(fits, root)),
        ]
    return root, stage(m, "root_done", bits_left == 1, reset=True)
