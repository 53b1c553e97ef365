"""The rules. Each has a module of its name in `spec`, `golden`, `hdl` and `explore.rules`."""

import keyword
from importlib import import_module
from typing import Any

from decorrgen.errors import InputError

RULES = ("local", "global", "posteriori", "fir")


def rule_module(package: str, rule: str) -> Any:
    return import_module(f"decorrgen.{package}.{rule}{'_' * keyword.iskeyword(rule)}")


def check_rule(given: object) -> str:
    if (rule := str(given).strip().lower()) not in RULES:
        raise InputError(f"rule = {given!r:.60}: must be one of {', '.join(RULES)}")
    return rule
