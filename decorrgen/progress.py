"""Progress bars, shown on a terminal once work has lasted a moment."""

from typing import Any

from tqdm import tqdm


def progress_bar(label: str, total: int | None, unit: str = "sample") -> "tqdm[Any]":
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        unit_scale=(total or 0) >= 10_000,
        delay=0.5,
        leave=False,
        disable=None,
    )
