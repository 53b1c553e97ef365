"""Simulating the exported Verilog, and comparing it with the golden model."""
