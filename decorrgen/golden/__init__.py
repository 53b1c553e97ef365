"""The float reference and the bit-accurate model."""

from decorrgen.golden.controls import State
from decorrgen.golden.fixed_model import FixedOutput, GoldenModel
from decorrgen.golden.float_model import FloatModel, FloatOutput

__all__ = ["FixedOutput", "FloatModel", "FloatOutput", "GoldenModel", "State"]
