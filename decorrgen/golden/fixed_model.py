"""The golden model as a user holds it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from fxpmath import Fxp
from numpy.typing import ArrayLike, DTypeLike, NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Codes, Format, Samples, Values, to_codes, to_fxp, to_values
from decorrgen.golden import local, step
from decorrgen.golden.controls import DC_SETTLED, State
from decorrgen.golden.events import EVENTS
from decorrgen.golden.model import Model
from decorrgen.spec import Spec, Status
from decorrgen.spec.layout import ceil_div

SIMD_RUNS = 16
# With fewer runs than this, padding a SIMD group costs more than running each alone.
MIN_SIMD_RUNS = 4
CACHE_LINE = 64


@dataclass(frozen=True)
class FixedOutput:
    codes: Codes
    status: NDArray[np.uint8]  # `Status` flags, one for each sample of each run
    format: Format

    @property
    def values(self) -> Values:
        return to_values(self.codes, self.format)

    @property
    def fxp(self) -> Fxp:
        return to_fxp(self.codes, self.format)


class GoldenModel(Model):
    """The core, bit for bit. A signal given in chunks gives the same as the signal whole."""

    def __init__(
        self,
        spec: Spec,
        runs: int | None = None,
        threads: int | None = None,
        *,
        count_events: bool = False,
    ) -> None:
        super().__init__(spec, runs, threads)
        self._width = SIMD_RUNS if self._run_count >= MIN_SIMD_RUNS else 1
        groups = ceil_div(self._run_count, self._width)
        initial = local.initial_state(self._path)
        self._states = _aligned_empty((groups, len(initial), self._width), np.int64)
        self._states[:] = initial[:, np.newaxis]
        self._shared = np.zeros((groups, 2), np.int64)
        self._shared[:, local.ALERT_UNTIL] = self._path.update_delay
        self._at = local.layout_of(spec.channels)
        self._used = local.used_row(spec.channels, self._path.update_delay)
        self._initial = initial[: self._at.x]
        self._constants = local.Constants.of(self._path, count_events)

    def process(self, x: Samples, freeze: ArrayLike | None = None) -> FixedOutput:
        """Integers are codes of the input format. Floats and `Fxp` are rounded to it.

        `freeze` is s_axis_tuser: true for each sample from which nothing is to be learnt.
        """
        u = self._with_runs_axis(to_codes(x, self._path.input))
        u = np.require(self._padded(u), requirements=["C", "A", "W"])
        y = _aligned_empty(u.shape, np.int32)
        status = np.empty((len(u), u.shape[2]), np.uint8)
        marks = self._marks(len(u), freeze)
        constants = self._constants._replace(marked=True) if len(marks) else self._constants
        kernel = local.local_kernel(self._width, constants)

        def work(groups: tuple[int, int]) -> None:
            state = self._states, self._shared, self._initial
            kernel(*state, u, marks, y, status, groups, self.samples, constants)

        self._share_out(work, len(self._states), len(u))
        return FixedOutput(self._as_given(y), self._as_given(status), self._path.output)

    @property
    def weight_codes(self) -> NDArray[np.int64]:
        """The W of the next sample, [channels, channels] or [channels, channels, runs]."""
        return self._read(local.weight_rows(self.spec.channels))

    @property
    def weights(self) -> Values:
        return np.asarray(self.weight_codes * self._path.weight.lsb, np.float64)

    @property
    def taps(self) -> Values:
        """W as the multipliers see it."""
        return np.asarray(
            (self.weight_codes >> self._path.tap_shift) * self._path.tap.lsb, np.float64
        )

    @property
    def power_codes(self) -> NDArray[np.int64]:
        """Bx and By, with the low bits that a snapshot leaves out."""
        return self._read(self._at.step + np.array([step.POWER_X, step.POWER_Y]))

    @property
    def events(self) -> dict[str, int]:
        """With `count_events`, how often each has happened, over all runs."""
        counts = self._read(self._at.tally + np.arange(len(EVENTS))).reshape(len(EVENTS), -1)
        return dict(zip(EVENTS, counts.sum(axis=1).tolist(), strict=True))

    def snapshot(self) -> State:
        path, at = self._path, self._at
        weights = self._read(self._used + local.weight_rows(path.channels))
        dc = self._read(at.dc + np.arange(path.channels)) >> path.dc_shift
        powers = self.power_codes >> self._constants.step.smoothing_shift
        fracs = np.array([fmt.frac for fmt in self._power_formats()] or [0, 0])
        return State(
            np.ldexp(weights, -path.weight.frac),
            np.ldexp(dc, -path.dc.frac),
            np.ldexp(powers.T, -fracs).T,
        )

    def _power_formats(self) -> list[Format]:
        normaliser = self._path.step.normaliser
        powers = (normaliser.x, normaliser.y) if normaliser else ()
        return [Format(power.bits + 1, 2 * power.operand.frac) for power in powers]

    def _set_step(self, shifted_code: int) -> None:
        if self._path.step.normaliser:
            changed = self._constants.step._replace(numerator=shifted_code)
            self._constants = self._constants._replace(step=changed)
        else:
            self._states[:, self._at.step + step.GAIN] = math.isqrt(shifted_code)

    def _set_weights(self, weights: Values, status: Status) -> None:
        codes = _codes(weights[np.triu_indices(self.spec.channels)], self._path.weight, "W")
        self._write(0, codes)
        self._write(self._used, codes)
        guard = self._states[:, self._at.guard :]
        guard[:, local.RESUME_AT] = self.samples + self._path.update_delay
        guard[:, local.RELOAD_AT] = local.NEVER
        guard[:, local.NEXT_STATUS] = status
        self._shared[:, local.ALERT_UNTIL] = self.samples + local.aftermath(self._constants)

    def _set_state(self, state: State) -> None:
        path, at = self._path, self._at
        dc = _codes(state.dc * path.spec.remove_dc, path.dc, "a DC estimate")
        formats = zip(state.powers, self._power_formats(), strict=False)
        powers = [_codes(power, fmt, "a power") for power, fmt in formats]
        self._set_weights(state.weights, Status(0))
        self._states[:, at.dc : at.tally] = 0
        self._write(at.dc, dc << path.dc_shift)
        self._shared[:, local.DC_SAMPLES] = DC_SETTLED
        if powers:
            smoothed = np.stack(powers) << self._constants.step.smoothing_shift
            self._write(at.step + step.POWER_X, smoothed)

    def _read(self, rows: NDArray[np.intp]) -> NDArray[np.int64]:
        found = self._states.transpose(1, 0, 2)[rows]
        return self._as_given(found.reshape(*rows.shape, -1))

    def _write(self, first_row: int, codes: NDArray[np.int64]) -> None:
        """`codes` is [rows, runs], or [rows, 1] for all runs alike."""
        codes = self._padded(np.broadcast_to(codes, (len(codes), self._run_count)))
        by_group = codes.reshape(len(codes), -1, self._width).transpose(1, 0, 2)
        self._states[:, first_row : first_row + len(codes)] = by_group

    def _padded(self, array: NDArray[Any]) -> NDArray[Any]:
        """To whole groups of runs."""
        spare = -self._run_count % self._width
        return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, spare)], "edge") if spare else array


def _codes(values: Values, fmt: Format, name: str) -> NDArray[np.int64]:
    codes = np.rint(values / fmt.lsb)
    if len(outside := values[(codes < fmt.min_code) | (codes > fmt.max_code)]):
        raise InputError(f"{name} cannot hold {outside[0]:g}: its format is {fmt}")
    return codes.astype(np.int64)


def _aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no group of runs straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
