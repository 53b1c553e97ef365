"""results.csv."""

import csv
import io
from pathlib import Path
from typing import Any

from decorrgen.output import write_text


def columns_of(rows: list[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for row in sorted(rows, key=len, reverse=True) for name in row))


def write_table(path: Path, rows: list[dict[str, Any]]) -> Path:
    columns = columns_of(rows)
    varied = columns[: columns.index("status")]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    # A varied key keeps every digit, so that a row can be pasted back into a spec.
    writer.writerows(
        [_cell(row.get(name), exact=name in varied) for name in columns] for row in rows
    )
    write_text(path, text.getvalue())
    return path


def _cell(value: Any, exact: bool = False) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and not exact:
        return f"{value:.6g}"
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"  # a spreadsheet would run it as a formula
    return "" if value is None else str(value)
