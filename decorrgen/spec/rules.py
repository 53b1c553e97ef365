"""The rules. Each has a module of its name in `spec`, `golden`, `hdl` and `explore.rules`."""

import keyword
from importlib import import_module
from typing import Any

RULES = ("local", "global", "posteriori", "fir")


def rule_module(package: str, rule: str) -> Any:
    return import_module(f"decorrgen.{package}.{rule}{'_' * keyword.iskeyword(rule)}")
