"""Signed fixed-point formats, rounding and saturation. Knows no decorrelator."""

from decorrgen.fixedpoint.arithmetic import Rounder, Rounding, drop_bits, rounder, saturate
from decorrgen.fixedpoint.convert import Codes, Loss, Values, quantize, to_values
from decorrgen.fixedpoint.format import Format

__all__ = [
    "Codes",
    "Format",
    "Loss",
    "Rounder",
    "Rounding",
    "Values",
    "drop_bits",
    "quantize",
    "rounder",
    "saturate",
    "to_values",
]
