"""What the golden model and the float reference have in common: their shapes and their controls."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Values
from decorrgen.golden.controls import FROZEN, IGNORED, POWERS_LOADED, State
from decorrgen.spec import Spec, Status
from decorrgen.spec.matrix import symmetric_matrix
from decorrgen.spec.step import SETTING_BITS

# Below this many weight updates, starting threads costs more than it saves.
MIN_THREADED_WORK = 1 << 20
_UNMARKED = np.empty(0, np.uint8)


class Model:
    """One stream, [samples, channels], or with `runs`, that many: [samples, channels, runs].

    A control takes effect before the next sample, and on every run.
    """

    def __init__(self, spec: Spec, runs: int | None, threads: int | None) -> None:
        if runs is not None and runs < 1:
            raise InputError(f"runs must be at least 1, not {runs}")
        self.spec = spec
        self.runs = runs
        self.samples = 0
        self.frozen = False
        self._path = spec.datapath
        self._run_count = runs or 1
        self._threads = threads or os.cpu_count() or 1
        self._step_size = spec.step.size
        self._powers_loaded = False

    @property
    def step_size(self) -> float:
        """eta0. Setting it needs the control port, which decides its range and its last bit."""
        return self._step_size

    @step_size.setter
    def step_size(self, size: float) -> None:
        if (setting := self._path.step.setting) is None:
            raise InputError('the step can be set only with control = "axi-lite"')
        largest = math.ldexp(2**SETTING_BITS - 1, -setting.frac)
        if not 0 <= size <= largest:
            raise InputError(f"the step must be from 0 to {largest:.6g}, not {size:g}")
        code = round(math.ldexp(size, setting.frac))
        self._step_size = math.ldexp(code, -setting.frac)
        self._set_step(setting.shifted(code))

    def restart(self) -> None:
        """W = W(0), as after an alarm."""
        self._set_weights(np.array(self._path.initial_values)[..., np.newaxis], Status.RESTARTED)

    def snapshot(self) -> State:
        """The W that the last sample used, and the estimates as that sample left them."""
        raise NotImplementedError

    def load(self, state: State) -> None:
        """A warm start."""
        weights = self._symmetric(state.weights)
        dc = self._per_run(state.dc, "dc", self.spec.channels)
        powers = self._per_run(state.powers, "powers", 2)
        if (powers < 0).any():
            raise InputError("the powers cannot be negative")
        self._set_state(State(weights, dc, powers))
        self._powers_loaded = True

    def load_weights(self, weights: ArrayLike) -> None:
        """W alone, as values."""
        self._set_weights(self._symmetric(weights), Status(0))

    def _set_step(self, shifted_code: int) -> None:
        raise NotImplementedError

    def _set_weights(self, weights: Values, status: Status) -> None:
        raise NotImplementedError

    def _set_state(self, state: State) -> None:
        raise NotImplementedError

    def _per_run(self, values: ArrayLike, name: str, *shape: int) -> Values:
        """With a last axis of every run, or of one for all."""
        array = np.asarray(values, np.float64)
        if array.shape not in (shape, (*shape, self.runs)) or not np.isfinite(array).all():
            raise InputError(f"{name} must be finite numbers of shape {list(shape)}")
        return array.reshape(*shape, -1)

    def _symmetric(self, weights: ArrayLike) -> Values:
        w = self._per_run(weights, "W", self.spec.channels, self.spec.channels)
        try:
            return np.stack([symmetric_matrix(each) for each in w.transpose(2, 0, 1)], axis=-1)
        except InputError as error:
            raise InputError(f"W {error}") from None

    def _marks(self, samples: int, freeze: ArrayLike | None) -> NDArray[np.uint8]:
        """What the controls ask of each sample. Empty if they ask nothing."""
        if freeze is None and not (self.frozen or self._powers_loaded):
            return _UNMARKED
        marks = np.full(samples, FROZEN * bool(self.frozen), np.uint8)
        if freeze is not None:
            if np.shape(freeze) != (samples,):
                raise InputError(f"freeze needs one value for each of the {samples:,} samples")
            marks[np.asarray(freeze, bool)] |= IGNORED
        if samples and self._powers_loaded:
            marks[0] |= POWERS_LOADED
            self._powers_loaded = False
        return marks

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
