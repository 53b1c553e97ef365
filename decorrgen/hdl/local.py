"""The local rule: a triangle of cells, which y returns to as it is."""

from decorrgen.hdl.layer import Layer
from decorrgen.hdl.triangle import TriangularArray


class RuleLayer(Layer):
    array_type = TriangularArray
