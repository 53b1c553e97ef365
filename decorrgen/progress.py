"""Progress bars, shown on a terminal once work has lasted a moment."""

from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int, unit: str = "sample") -> "tqdm[Any]":
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=total >= 10_000,
        delay=0.5,
        leave=False,
        disable=None,
    )
