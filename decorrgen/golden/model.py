"""The stateful models that a user holds."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from fxpmath import Fxp
from numpy.typing import DTypeLike, NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Codes, Format, Samples, Values, to_codes, to_fxp, to_values
from decorrgen.golden import local, local_float
from decorrgen.spec import Spec
from decorrgen.spec.layout import ceil_div

SIMD_RUNS = 16
# With fewer runs than this, padding a SIMD group costs more than running each alone.
MIN_SIMD_RUNS = 4
# Below this many weight updates, starting threads costs more than it saves.
MIN_THREADED_WORK = 1 << 20
CACHE_LINE = 64


@dataclass(frozen=True)
class FloatOutput:
    values: Values
    status: NDArray[np.uint8]  # `Status` flags, one for each sample of each run


@dataclass(frozen=True)
class FixedOutput:
    codes: Codes
    status: NDArray[np.uint8]
    format: Format

    @property
    def values(self) -> Values:
        return to_values(self.codes, self.format)

    @property
    def fxp(self) -> Fxp:
        return to_fxp(self.codes, self.format)


class _Model:
    """One stream, [samples, channels], or with `runs`, that many: [samples, channels, runs]."""

    def __init__(self, spec: Spec, runs: int | None, threads: int | None) -> None:
        if runs is not None and runs < 1:
            raise InputError(f"runs must be at least 1, not {runs}")
        self.spec = spec
        self.runs = runs
        self.samples = 0
        self._path = spec.datapath
        self._run_count = runs or 1
        self._threads = threads or os.cpu_count() or 1

    def _with_runs_axis(self, x: NDArray[Any]) -> NDArray[Any]:
        expected = (self.spec.channels, self.runs) if self.runs else (self.spec.channels,)
        if x.shape[1:] != expected:
            shape = ", ".join(map(str, expected))
            raise InputError(f"expected samples of shape [samples, {shape}], not {list(x.shape)}")
        return x if self.runs else x[..., np.newaxis]

    def _as_given(self, array: NDArray[Any]) -> NDArray[Any]:
        """Undo `_with_runs_axis`, and any padding of the runs."""
        return array[..., : self.runs] if self.runs else array[..., 0]

    def _share_out(self, work: Callable[[tuple[int, int]], None], parts: int, samples: int) -> None:
        threads = min(self._threads, parts)
        if threads == 1 or samples * self._run_count * self._path.weight_count < MIN_THREADED_WORK:
            work((0, parts))
        else:
            edges = (parts * thread // threads for thread in range(threads + 1))
            with ThreadPoolExecutor(threads) as pool:
                list(pool.map(work, pairwise(edges)))
        self.samples += samples


class GoldenModel(_Model):
    """The core, bit for bit. A signal given in chunks gives the same as the signal whole."""

    def __init__(self, spec: Spec, runs: int | None = None, threads: int | None = None) -> None:
        super().__init__(spec, runs, threads)
        self._width = SIMD_RUNS if self._run_count >= MIN_SIMD_RUNS else 1
        groups = ceil_div(self._run_count, self._width)
        initial = local.initial_state(self._path)
        self._states = _aligned_empty((groups, len(initial), self._width), np.int64)
        self._states[:] = initial[:, np.newaxis]
        self._alert_until = np.full(groups, self._path.update_delay, np.int64)
        self._constants = local.Constants.of(self._path)
        self._kernel = local.local_kernel(self._width, self._constants)

    def process(self, x: Samples) -> FixedOutput:
        """Integers are codes of the input format. Floats and `Fxp` are rounded to it."""
        u = self._with_runs_axis(to_codes(x, self._path.input))
        if spare := -self._run_count % self._width:
            u = np.pad(u, ((0, 0), (0, 0), (0, spare)), mode="edge")
        u = np.require(u, requirements=["C", "A", "W"])
        y = _aligned_empty(u.shape, np.int32)
        status = np.empty((len(u), u.shape[2]), np.uint8)

        def work(groups: tuple[int, int]) -> None:
            state = self._states, self._alert_until
            self._kernel(*state, u, y, status, groups, self.samples, self._constants)

        self._share_out(work, len(self._states), len(u))
        return FixedOutput(self._as_given(y), self._as_given(status), self._path.output)

    @property
    def weight_codes(self) -> NDArray[np.int64]:
        """The stored W, [channels, channels] or [channels, channels, runs]."""
        w = self._states.transpose(1, 0, 2)[local.weight_rows(self.spec.channels)]
        return self._as_given(w.reshape(*w.shape[:2], -1))

    @property
    def weights(self) -> Values:
        return np.asarray(self.weight_codes * self._path.weight.lsb, np.float64)

    @property
    def taps(self) -> Values:
        """W as the multipliers see it."""
        return np.asarray(
            (self.weight_codes >> self._path.tap_shift) * self._path.tap.lsb, np.float64
        )


class FloatModel(_Model):
    """The same recursion in float64, used in the same way as `GoldenModel`."""

    def __init__(self, spec: Spec, runs: int | None = None, threads: int | None = None) -> None:
        super().__init__(spec, runs, threads)
        self._state = local_float.State.initial(self._path, self._run_count)
        self._constants = local_float.Constants.of(self._path)

    def process(self, x: Samples) -> FloatOutput:
        """Integers are codes of the input format. Floats and `Fxp` are taken as they are."""
        u = np.require(
            self._with_runs_axis(to_values(x, self._path.input)), requirements=["C", "A", "W"]
        )
        y = np.empty_like(u)
        status = np.empty((len(u), self._run_count), np.uint8)

        def work(runs: tuple[int, int]) -> None:
            run = local_float.run_local_float
            run(self._state, u, y, status, runs, self.samples, self._constants)

        self._share_out(work, self._run_count, len(u))
        return FloatOutput(self._as_given(y), self._as_given(status))

    @property
    def weights(self) -> Values:
        return self._as_given(self._state.w.transpose(1, 2, 0).copy())

    taps = weights


def _aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no group of runs straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
