"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from decorrgen.errors import InputError

PATH = click.Path(path_type=Path)


def assignments(texts: tuple[str, ...], option: str) -> list[tuple[str, str]]:
    pairs = [text.partition("=") for text in texts]
    for key, equals, value in pairs:
        if not (key.strip() and equals and value.strip()):
            raise InputError(f"{option} needs KEY=VALUE, not {key + equals + value!r}")
    return [(key.strip(), value) for key, _, value in pairs]


def _overrides(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    from decorrgen.spec.files import parse_value

    return {key: parse_value(value) for key, value in assignments(texts, "--set")}


spec = click.argument("spec", type=PATH)
overrides = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_overrides,
    help="Override a key, such as formats.weight=Q12.16. Repeatable.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
recording = click.option("--input", type=PATH, help="A recording (WAV or .npy).")
gate = click.option(
    "--gate", type=PATH, help="For NLMS: two channels, not zero where each filter may adapt."
)
source = click.option("--source", type=PATH, help="A synthetic source (TOML).")
seed = click.option("--seed", default=0, show_default=True, help="Seeds every random draw.")
simulator = click.option(
    "--simulator",
    type=click.Choice(["auto", "verilator", "icarus", "amaranth"], case_sensitive=False),
    default="auto",
    show_default=True,
)


def output(what: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("-o", "--output", type=PATH, required=True, help=what)
