"""Between real values and integer codes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint.format import Format

Codes = NDArray[np.int32]
Values = NDArray[np.float64]

MAX_CODE_BITS = 32


@dataclass
class Loss:
    """A running count of the values that a format could not hold exactly."""

    values: int = 0
    rounded: int = 0
    clipped: int = 0


def quantize(values: Values, fmt: Format, loss: Loss | None = None) -> Codes:
    """The nearest codes (ties to even), saturated. What was lost is added to `loss`."""
    if fmt.bits > MAX_CODE_BITS:
        raise InputError(f"{fmt} is wider than the {MAX_CODE_BITS} bits of a sample array")
    if not np.isfinite(values).all():
        raise InputError(f"NaN and infinity have no code in {fmt}")
    with np.errstate(over="ignore"):
        exact = values * 2.0**fmt.frac
    nearest = np.rint(exact)
    codes = nearest.clip(fmt.min_code, fmt.max_code)
    if loss is not None:
        loss.values += values.size
        loss.rounded += int(np.count_nonzero(nearest != exact))
        loss.clipped += int(np.count_nonzero(nearest != codes))
    return codes.astype(np.int32)


def to_values(codes: NDArray[np.integer], fmt: Format) -> Values:
    values: Values = np.multiply(codes, fmt.lsb, dtype=np.float64)
    return values
