"""Bit-accurate models and verified systolic Verilog for adaptive decorrelators."""
