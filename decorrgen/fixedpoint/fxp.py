"""To and from fxpmath's `Fxp` arrays."""

import numpy as np
from fxpmath import Fxp
from numpy.typing import NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint.convert import Values
from decorrgen.fixedpoint.format import Format

# fxpmath computes through float64, and goes wrong in silence soon after its significand ends.
MAX_FXP_BITS = 53


def _check_width(bits: int, dtype: str) -> None:
    if bits > MAX_FXP_BITS:
        raise InputError(f"{dtype} is wider than the {MAX_FXP_BITS} bits fxpmath keeps exact")


def to_fxp(codes: NDArray[np.integer], fmt: Format) -> Fxp:
    _check_width(fmt.bits, fmt.dtype)
    return Fxp(codes.astype(np.int64), signed=True, n_word=fmt.bits, n_frac=fmt.frac, raw=True)


def from_fxp(array: Fxp) -> Values:
    """The exact values of a real `Fxp` array."""
    _check_width(array.n_word, array.dtype)
    values = np.asarray(array.get_val())
    if np.iscomplexobj(values):
        raise InputError("complex samples are not supported: give I and Q as two channels")
    return values.astype(np.float64)
