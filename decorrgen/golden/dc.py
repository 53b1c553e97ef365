"""Bit-accurate DC removal."""

from typing import NamedTuple, Self

from decorrgen.golden.jit import part, saturate
from decorrgen.golden.lanes import Lanes, Rows, after
from decorrgen.spec import Datapath
from decorrgen.spec.datapath import DC_DELAY, DC_FIRST_CHANGE, DC_FIRST_SHIFT

# For each channel: the estimate, then the last DC_DELAY outputs.
ROWS_PER_CHANNEL = 1 + DC_DELAY


class DcConstants(NamedTuple):
    enabled: bool
    extra_bits: int
    x_bits: int
    last_shift: int

    @classmethod
    def of(cls, path: Datapath) -> Self:
        return cls(path.spec.remove_dc, path.dc_extra_bits, path.x.bits, path.dc_shift)


@part
def dc_shift_at(k: int, last_shift: int) -> int:
    if k >= DC_FIRST_CHANGE << last_shift:
        return last_shift
    shift, next_change = DC_FIRST_SHIFT, DC_FIRST_CHANGE
    while k >= next_change and shift < last_shift:
        shift, next_change = shift + 1, 2 * next_change
    return shift


@part
def remove_dc(u: Rows, x: Rows, state: Rows, n: int, k: int, c: DcConstants) -> Lanes:
    """Write sample k less its DC estimate to x. Returns a mask of the runs that clipped."""
    clipped = u[0] & 0
    if not c.enabled:
        for i in range(n):
            x[i] = u[i]
        return clipped
    estimate, oldest = state, after(state, n * (1 + k % DC_DELAY))
    gear = c.last_shift - dc_shift_at(k, c.last_shift)
    for i in range(n):
        exact = (u[i] << c.extra_bits) - (estimate[i] >> c.last_shift)
        centred = saturate(exact, c.x_bits)
        clipped |= centred != exact
        estimate[i] += oldest[i] << gear
        oldest[i] = x[i] = centred
    return clipped
