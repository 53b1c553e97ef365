"""The float reference and the bit-accurate model."""

from decorrgen.golden.model import FixedOutput, FloatModel, FloatOutput, GoldenModel

__all__ = ["FixedOutput", "FloatModel", "FloatOutput", "GoldenModel"]
