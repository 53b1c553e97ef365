"""The local rule in float64, with the core's delay, step rule, DC removal and guards.

Nothing is rounded and nothing saturates, so the difference from the golden model is the effect
of finite precision.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decorrgen.fixedpoint import Values
from decorrgen.golden.controls import FROZEN, IGNORED, POWERS_LOADED
from decorrgen.golden.dc import dc_shift_at
from decorrgen.golden.jit import kernel, part
from decorrgen.spec import Datapath, Status
from decorrgen.spec.datapath import DC_DELAY

RESTARTED, LEAKING = int(Status.RESTARTED), int(Status.LEAKING)


class Constants(NamedTuple):
    input_gain: float
    remove_dc: bool
    dc_shift: int
    delay: int
    overload_weight: float
    eta0: float
    largest_eta: float
    normalize: bool
    smoothing: float
    delta: float
    interval: int
    restart: bool
    restart_delay: int
    overload_samples: float
    overload_level: float
    leak_above: float
    leak_per_eta: float

    @classmethod
    def of(cls, path: Datapath) -> Self:
        spec, guard = path.spec, path.spec.guard
        return cls(
            input_gain=2.0**spec.input_shift,
            remove_dc=spec.remove_dc,
            dc_shift=path.dc_shift,
            delay=path.update_delay,
            overload_weight=2 * path.initial_gain,
            eta0=spec.step.size,
            largest_eta=2.0**-path.step.shift if path.controlled else math.inf,
            normalize=spec.step.normalize,
            smoothing=spec.step.smoothing,
            delta=spec.step.delta,
            interval=spec.step.interval,
            restart=guard.restart,
            restart_delay=path.restart_delay,
            overload_samples=float(guard.overload_samples or math.inf),
            overload_level=path.output.full_scale,
            leak_above=path.weight_limit if guard.leak else math.inf,
            leak_per_eta=2.0 ** (path.step.shift - path.leak_shift),
        )


class Memory(NamedTuple):
    """Each array but W(0) has a leading axis of runs."""

    initial_w: Values
    w: Values
    used_w: Values  # by a call's last sample
    x: Values
    dc: Values
    past_x: Values
    past_y: Values
    past_leak: NDArray[np.bool_]
    past_ignored: NDArray[np.bool_]
    scalars: NDArray[np.void]

    @classmethod
    def initial(cls, path: Datapath, runs: int) -> Self:
        spec, n, kept = path.spec, path.channels, path.update_delay + 1
        reals = [(name, "f8") for name in ("beta_x", "beta_y", "eta", "next_eta")]
        counts = [
            (name, "i8")
            for name in ("resume_at", "reload_at", "overload_run", "dc_samples", "restarted")
        ]
        scalars = np.zeros(runs, reals + counts)
        scalars["beta_x"] = scalars["beta_y"] = spec.step.initial_power
        scalars["eta"] = 0 if spec.step.normalize else spec.step.size
        scalars["resume_at"] = path.update_delay
        scalars["reload_at"] = -1
        w = np.array(path.initial_values)
        return cls(
            initial_w=w,
            w=np.tile(w, (runs, 1, 1)),
            used_w=np.tile(w, (runs, 1, 1)),
            x=np.zeros((runs, n)),
            dc=np.zeros((runs, n)),
            past_x=np.zeros((runs, DC_DELAY, n)),
            past_y=np.zeros((runs, kept, n)),
            past_leak=np.zeros((runs, kept, n), np.bool_),
            past_ignored=np.zeros((runs, kept), np.bool_),
            scalars=scalars,
        )


@part
def _condition(
    u: Values, x: Values, dc: Values, past_x: Values, k: int, learns: bool, c: Constants
) -> None:
    rate = 1 / (1 << dc_shift_at(k, c.dc_shift)) if c.remove_dc else 0.0
    for i in range(len(x)):
        x[i] = c.input_gain * u[i] - dc[i]
        if learns:
            dc[i] += rate * past_x[k % DC_DELAY, i]
            past_x[k % DC_DELAY, i] = x[i]


@part
def _multiply(w: Values, x: Values, y: Values) -> None:
    for i in range(len(x)):
        y[i] = 0.0
    for j in range(len(x)):
        for i in range(len(x)):
            y[i] += w[j, i] * x[j]  # W is symmetric, and its rows are contiguous


@part
def _track_step(s: Any, x: Values, y: Values, k: int, learns: bool, c: Constants) -> None:
    power_x = power_y = 0.0
    for i in range(len(x)):
        power_x += x[i] ** 2
        power_y += y[i] ** 2
    if learns:
        s.beta_x = c.smoothing * s.beta_x + (1 - c.smoothing) * power_x  # (35)
        s.beta_y = c.smoothing * s.beta_y + (1 - c.smoothing) * power_y  # (36)
    if (k + 1) & (c.interval - 1) == 0:
        s.next_eta = c.eta0 / (c.delta + math.sqrt(s.beta_x) * (1 + math.sqrt(s.beta_y)))  # (34)
    if (k + 2) & (c.interval - 1) == 0:
        s.eta = min(s.next_eta, c.largest_eta)


@part
def _watch(
    s: Any, w: Values, y: Values, leak: NDArray[np.bool_], k: int, learns: bool, c: Constants
) -> int:
    status = RESTARTED if s.restarted else 0
    s.restarted = 0
    negative = overloaded = False
    for i in range(len(y)):
        leak[i] = w[i, i] >= c.leak_above
        status |= LEAKING * leak[i]
        negative |= not w[i, i] >= 0
        overloaded |= (abs(y[i]) >= c.overload_level) & (w[i, i] >= c.overload_weight)
    if learns:
        s.overload_run = s.overload_run + 1 if overloaded else 0
    alarm = negative or (learns and s.overload_run >= c.overload_samples)
    if c.restart and s.reload_at < k and alarm:
        s.reload_at = k + c.restart_delay
    return status


@part
def _update(w: Values, y: Values, leak: NDArray[np.bool_], eta: float, c: Constants) -> None:
    n = len(y)
    for i in range(n):
        if leak[i]:
            for j in range(n):
                if j >= i or not leak[j]:
                    w[i, j] = w[j, i] = w[i, j] * (1 - eta * c.leak_per_eta)
    for i in range(n):
        y_i = y[i]
        for j in range(n):
            w[i, j] -= eta * (y_i * y[j])  # (12)
        w[i, i] += eta


@part
def _copy(source: Values, target: Values) -> None:
    for i in range(len(source)):
        for j in range(len(source)):
            target[i, j] = source[i, j]


def _run_local_float(
    state: Memory,
    u: Values,  # [samples, channels, runs]
    marks: NDArray[np.uint8],  # [samples], or empty
    y: Values,
    status: NDArray[np.uint8],  # [samples, runs]
    runs: tuple[int, int],
    first_sample: int,
    c: Constants,
) -> None:
    samples, n, _ = u.shape
    for run in range(runs[0], runs[1]):
        s, w, x = state.scalars[run], state.w[run], state.x[run]
        past_y, past_leak = state.past_y[run], state.past_leak[run]
        now = first_sample % (c.delay + 1)
        for t in range(samples):
            k, mark = first_sample + t, marks[t] if len(marks) else 0
            learns = not mark & IGNORED
            _condition(u[t, :, run], x, state.dc[run], state.past_x[run], s.dc_samples, learns, c)
            s.dc_samples += learns
            state.past_ignored[run, now] = not learns
            _multiply(w, x, past_y[now])
            status[t, run] = _watch(s, w, past_y[now], past_leak[now], k, learns, c)
            for i in range(n):
                y[t, i, run] = past_y[now, i]
            if c.normalize:
                _track_step(s, x, past_y[now], k, not mark & (IGNORED | POWERS_LOADED), c)
            if t == samples - 1:
                _copy(w, state.used_w[run])

            now = now + 1 if now < c.delay else 0  # this slot holds sample k - D
            if mark & FROZEN:
                s.resume_at, s.reload_at = k + 1 + c.delay, -1
            elif k == s.reload_at:
                _copy(state.initial_w, w)
                s.resume_at, s.restarted = k + 1 + c.delay, 1
            elif k >= s.resume_at and not state.past_ignored[run, now]:
                _update(w, past_y[now], past_leak[now], s.eta, c)


run_local_float = kernel(_run_local_float)
