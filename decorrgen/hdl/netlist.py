"""Edits to a module of Yosys' JSON netlist that change how its Verilog reads, not what it does."""

from typing import Any

Json = dict[str, Any]

# Multipliers are left alone: lint accepts them, and synthesis should see their true size.
_WIDENED = {"add", "sub", "neg", "and", "or", "xor", "not", "shl", "eq", "ne", "lt", "le", "gt", "ge"}


def order_ports(module: Json, order: list[str]) -> None:
    module["ports"] = {name: module["ports"][name] for name in order}


def name_nets_after_drivers(module: Json) -> None:
    """Call a net from an instance `<instance>__<port>`, not `x$17` after whichever came first."""
    ports, nets = module["ports"], module["netnames"]
    exposed = {bit for port in ports.values() for bit in port["bits"]}
    driven = {
        f"{instance}__{port}": bits
        for instance, cell in module["cells"].items()
        if not cell["type"].startswith("$")
        for port, bits in cell["connections"].items()
        if cell["port_directions"][port] == "output" and not exposed.issuperset(bits)
    }
    renamed = {bit for bits in driven.values() for bit in bits}
    module["netnames"] = {name: {"bits": bits} for name, bits in driven.items()} | {
        name: net
        for name, net in nets.items()
        if name in ports or renamed.isdisjoint(net["bits"])
    }


def make_widths_explicit(module: Json) -> None:
    """Extend each operand to the width at which Verilog evaluates it, as lint demands."""
    for cell in module["cells"].values():
        bits, parameters = cell["connections"], cell["parameters"]
        if cell["type"] == "$logic_not" and len(bits["A"]) > 1:
            cell["type"], bits["B"], cell["port_directions"]["B"] = "$eq", ["0"], "input"
            parameters.update(A_SIGNED="0", B_SIGNED="0")
        if cell["type"].startswith("$") and cell["type"][1:] in _WIDENED:
            operands = "AB" if "B" in bits and cell["type"] != "$shl" else "A"
            width = max(len(bits[port]) for port in f"{operands}Y")
            for port in operands:
                is_signed = "1" in parameters[f"{port}_SIGNED"]  # parameters are bit strings
                fill = bits[port][-1] if is_signed and bits[port] else "0"
                bits[port] += [fill] * (width - len(bits[port]))
                parameters[f"{port}_WIDTH"] = width
