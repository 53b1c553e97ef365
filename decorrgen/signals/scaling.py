"""From the numbers in a file to codes or values of the input format."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decorrgen.fixedpoint import Format
from decorrgen.signals.formats.table import Meaning, Table

# A peak below this share of full scale would waste a byte of each word.
QUIET = 2.0**-8
MAX_EXPONENT = 1000


@dataclass(frozen=True)
class Scaling:
    convert: Callable[[NDArray[Any]], NDArray[Any]]
    gain: float = 1.0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Extent:
    low: float
    high: float
    whole: bool
    on_grid: bool  # all are multiples of the format's last bit

    @property
    def peak(self) -> float:
        return max(self.high, -self.low)


def is_whole(chunk: NDArray[Any]) -> bool:
    return chunk.dtype.kind != "f" or bool((np.rint(chunk) == chunk).all())


def choose_scaling(table: Table, fmt: Format, gain: float | None) -> Scaling:
    """`gain` multiplies what the numbers stand for: codes stay codes of `fmt` before it."""
    if table.meaning in (Meaning.PCM, Meaning.CODES):
        return _given(gain, fmt.lsb)
    extent = _measure(table, fmt)
    fits_as_codes = extent.whole and fmt.min_code <= extent.low and extent.high <= fmt.max_code
    if table.meaning is Meaning.UNKNOWN and fits_as_codes:
        note = f"the whole numbers in {table.name} were taken as codes of {fmt}"
        if gain is not None:
            return Scaling(_times(gain * fmt.lsb), gain, (f"{note}, before the gain",))
        code_type = np.int16 if fmt.bits <= 16 else np.int32
        return Scaling(lambda chunk: chunk.astype(code_type, copy=False), notes=(note,))

    loud = extent.peak > fmt.full_scale
    quiet = extent.peak < QUIET * fmt.full_scale and not extent.on_grid
    if gain is not None or not (loud or quiet):
        return Scaling(_times(gain or 1.0), gain or 1.0)
    best = fmt.lsb if fits_as_codes else _largest_gain(extent, fmt)
    cause = f"{table.name} peaks at {extent.peak:.4g}, and {fmt} spans ±{fmt.full_scale:g}"
    if quiet and table.meaning is Meaning.VALUES:
        return Scaling(_times(1.0), notes=(f"{cause}: --gain {best:.17g} would keep more bits",))
    note = f"{cause}: every channel was scaled by a gain of 2^{math.log2(best):.0f} = {best:.17g}"
    return Scaling(_times(best), best, (note,))


def _given(gain: float | None, lsb: float) -> Scaling:
    if gain is None or gain == 1:
        return Scaling(lambda chunk: chunk)
    return Scaling(
        lambda chunk: _times(gain * (1 if chunk.dtype.kind == "f" else lsb))(chunk), gain
    )


def _times(factor: float) -> Callable[[NDArray[Any]], NDArray[Any]]:
    return lambda chunk: np.multiply(chunk, factor, dtype=np.float64)


def _measure(table: Table, fmt: Format) -> _Extent:
    low, high, whole, on_grid = 0.0, 0.0, True, True
    for chunk in table.chunks():
        low, high = min(low, float(chunk.min())), max(high, float(chunk.max()))
        whole = whole and is_whole(chunk)
        # It matters only while the peak is low.
        on_grid = on_grid and max(high, -low) < fmt.full_scale
        on_grid = on_grid and is_whole(_times(1 / fmt.lsb)(chunk))
    return _Extent(low, high, whole, on_grid)


def _largest_gain(extent: _Extent, fmt: Format) -> float:
    """The largest power of two that clips nothing."""
    limits = (extent.high, fmt.max_code * fmt.lsb), (-extent.low, fmt.full_scale)
    room = min(math.log2(limit) - math.log2(peak) for peak, limit in limits if peak > 0)
    return 2.0 ** min(math.floor(room), MAX_EXPONENT)
