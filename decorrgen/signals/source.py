"""Synthetic sources: independent signals through a mixing matrix, as a converter would see them."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Format, Values
from decorrgen.signals.signal import Chunks, Signal, chunk_length
from decorrgen.spec.files import KeySource, read_keys, validate
from decorrgen.spec.layout import ceil_div
from decorrgen.spec.tables import AnyCase, Real, Table

DEFAULT_LEVEL_DBFS = -20.0
DEFAULT_SPREAD = 10.0
# A bursty source redraws each signal's level this often: mostly quiet, sometimes 20 dB louder.
BURST_SAMPLES = 256
BURST_SHARE = 0.25
BURST_RATIO = 10.0
BURST_POWER = BURST_SHARE * BURST_RATIO**2 + 1 - BURST_SHARE
MAX_SEED = 2**63 - 1
MAX_FEEDBACK = 0.99

_Matrix = Annotated[
    list[list[Annotated[Real, Field(ge=-1e30, le=1e30)]]],
    BeforeValidator(lambda value: [[value]] if isinstance(value, int | float) else value),
]


class Source(Table):
    """The keys of a source file. See docs/spec.md."""

    kind: Annotated[Literal["gaussian", "laplacian", "uniform", "bursty"], AnyCase] = "gaussian"
    level_dbfs: Annotated[Real, Field(ge=-300, le=100)] | None = None
    spread: Annotated[Real, Field(ge=1, le=1e30)] | None = None
    mixing: _Matrix | None = None
    feedback: _Matrix | None = None
    dc: Annotated[Real, Field(ge=-1, le=1)] = 0.0

    @model_validator(mode="after")
    def _check_mixing(self) -> Self:
        if self.mixing is not None:
            if self.spread is not None:
                raise ValueError("give source.spread or source.mixing, not both")
            if len({len(row) for row in self.mixing}) != 1 or not np.any(self.mixing):
                raise ValueError("source.mixing needs rows of one length, and not only zeros")
        if (rows := self.feedback) is not None:
            if {len(row) for row in rows} != {len(rows)}:
                raise ValueError("source.feedback must be a number or a square matrix")
            if np.abs(np.linalg.eigvals(rows)).max() > MAX_FEEDBACK:
                raise ValueError(f"source.feedback's eigenvalues must be within ±{MAX_FEEDBACK}")
        return self

    def feedback_matrix(self, channels: int) -> Values:
        """F, in x(k) = F x(k - 1) + A s(k)."""
        given = np.array(self.feedback or [[0.0]])
        if len(given) not in (1, channels):
            raise InputError(
                f"source.feedback has {len(given)} rows, and the spec has {channels} channels"
            )
        return given * np.eye(channels) if len(given) == 1 else given

    def covariance_of(self, mixing: Values) -> Values:
        """(56) of Douglas and Cichocki, summed by doubling the number of terms."""
        covariance, feedback = mixing @ mixing.T, self.feedback_matrix(len(mixing))
        while np.abs(feedback).max() > 1e-9:
            covariance, feedback = (
                covariance + feedback @ covariance @ feedback.T,
                feedback @ feedback,
            )
        return covariance

    def mixing_matrix(self, channels: int, fmt: Format, seed: int, run: int) -> Values:
        """A, in x = A s with unit-variance s. A `spread` gets a new rotation in each run."""
        level = self.level_dbfs
        if self.mixing is None:
            rotation, _ = np.linalg.qr(random_stream(seed, 0, run).normal(size=(channels,) * 2))
            eigenvalues = np.geomspace(1, 1 / (self.spread or DEFAULT_SPREAD), channels)
            matrix = rotation * np.sqrt(eigenvalues)
            level = DEFAULT_LEVEL_DBFS if level is None else level
        elif len(self.mixing) == channels:
            matrix = np.array(self.mixing)
        else:
            raise InputError(
                f"source.mixing has {len(self.mixing)} rows, and the spec has {channels} channels"
            )
        if level is not None:
            power = (
                np.sum(matrix**2) if self.feedback is None else self.covariance_of(matrix).trace()
            )
            matrix *= fmt.full_scale * 10 ** (level / 20) / np.sqrt(power / channels)
        self.feedback_matrix(channels)
        return np.asarray(matrix, np.float64)


def load_source(keys: KeySource | None, overrides: Mapping[str, Any] | None = None) -> Source:
    return validate(Source, read_keys(keys or {}, overrides), prefix="source.")


def random_stream(seed: int, *purpose: int) -> np.random.Generator:
    """Streams for different purposes are independent, and depend on nothing but the seed."""
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed must be from 0 to {MAX_SEED}, not {seed}")
    return np.random.Generator(np.random.SFC64(np.random.SeedSequence(seed, spawn_key=purpose)))


def synthesise(source: Source, channels: int, fmt: Format, samples: int, seed: int = 0) -> Signal:
    """Values clipped to the range of `fmt`: run 0 of a sweep with the same seed."""
    source.mixing_matrix(channels, fmt, seed, 0)  # refuses a wrong size before any work starts
    step = chunk_length(channels)
    return Signal(samples, lambda: draw(source, channels, fmt, samples, seed, 0, step))


def draw(
    source: Source, channels: int, fmt: Format, samples: int, seed: int, run: int, step: int
) -> Chunks:
    """One run, in chunks of about `step` samples."""
    mixing = source.mixing_matrix(channels, fmt, seed, run)
    values, levels = random_stream(seed, 1, run), random_stream(seed, 2, run)
    step = step // BURST_SAMPLES * BURST_SAMPLES
    last = np.zeros(channels)
    for first in range(0, samples, step):
        shape = (min(step, samples - first), mixing.shape[1])
        x = _unit_variance(source.kind, shape, values, levels) @ mixing.T
        if source.feedback is not None:
            _recursion()(x, source.feedback_matrix(channels), last)
        x += source.dc * fmt.full_scale
        yield x.clip(-fmt.full_scale, fmt.full_scale, out=x)


def _feed_back(x: Values, feedback: Values, last: Values) -> None:
    for k in range(len(x)):
        for i in range(len(last)):
            for j in range(len(last)):
                x[k, i] += feedback[i, j] * last[j]
        last[:] = x[k]


@cache
def _recursion() -> Any:
    import numba  # only a coloured source waits for it

    return numba.njit(cache=True, nogil=True)(_feed_back)


def _unit_variance(
    kind: str, shape: tuple[int, int], values: np.random.Generator, levels: np.random.Generator
) -> Values:
    if kind == "laplacian":
        return values.laplace(scale=0.5**0.5, size=shape)
    if kind == "uniform":
        return values.uniform(-(3**0.5), 3**0.5, shape)
    signals = values.standard_normal(shape)
    if kind == "bursty":
        loud = levels.random((ceil_div(shape[0], BURST_SAMPLES), shape[1])) < BURST_SHARE
        rms = BURST_POWER**0.5
        signals *= np.where(loud, BURST_RATIO / rms, 1 / rms).repeat(BURST_SAMPLES, 0)[: shape[0]]
    return signals
