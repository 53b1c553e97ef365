"""The core in Amaranth, and its export to Verilog."""

from decorrgen.hdl.axi import AxiStreamTop
from decorrgen.hdl.core import Decorrelator
from decorrgen.hdl.verilog import export_verilog

__all__ = ["AxiStreamTop", "Decorrelator", "export_verilog"]
