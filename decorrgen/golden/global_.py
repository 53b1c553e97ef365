"""The global rule, bit for bit and in float. An update uses the W that its y came from."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from decorrgen.fixedpoint import Rounder, Values, rounder
from decorrgen.golden.float_state import FloatConstants, FloatRun
from decorrgen.golden.jit import drop_bits, part, saturate
from decorrgen.golden.lanes import Lanes, Rows, after, halves, product, top_word
from decorrgen.golden.parts import any_leaks, change, overflowed, round_output, scaled, spill
from decorrgen.golden.state import Constants, Run, Update
from decorrgen.golden.step import StepConstants
from decorrgen.spec.global_ import GlobalPath
from decorrgen.spec.step import DIVISOR_EXTRA_FRAC, KNEE, POWER_FRAC, Normaliser

_KNEE_CODE = Normaliser.knee


class Own(NamedTuple):
    u: Rounder
    u_bits: int
    rate_shift: int
    growth_zeros: int
    decay_zeros: int
    runaway_weight: int


def own_constants(path: GlobalPath) -> Own:
    return Own(
        u=rounder(path.u_shift, path.rounding),
        u_bits=path.u.bits,
        rate_shift=path.rate_shift,
        growth_zeros=path.growth_zeros,
        decay_zeros=path.decay_zeros,
        runaway_weight=path.runaway_weight,
    )


def own_rows(path: GlobalPath) -> int:
    """u, and the taps of the last D + 1 samples. These outgrow the cache: they take half rows."""
    return path.channels + ((path.update_delay + 1) * path.weight_count + 1) // 2


@part
def weight_count(n: int, c: Constants) -> int:
    return n * n


@part
def _taps_in(run: Run, slot: int) -> Rows:
    return after(halves(after(run.own, run.n)), slot * run.n * run.n)


@part
def magnitude(weight: Lanes) -> Lanes:
    """One less than the absolute value if negative, which takes no adder."""
    return weight ^ (weight < 0)


@part
def multiply(run: Run, y: Rows, c: Constants) -> Lanes:
    n, w, taps = run.n, run.w, _taps_in(run, run.slot)
    spills = strays = run.x[0] & 0
    for i in range(n):
        total = bound = spills & 0
        for j in range(n):
            taps[i * n + j] = tap = top_word(w[i * n + j], c.tap_shift)
            total += product(tap, run.x[j])
            bound |= magnitude(w[i * n + j])  # no less than any of them, and cheaper than the most
        y[i] = y_i = round_output(run, total, c)
        spills |= spill(y_i, c.output_bits)
        strays |= (bound >= min(c.leak_weight, c.own.runaway_weight)) | (bound < 1 << c.tap_shift)
    return overflowed(spills, c.output_bits) | strays


@part
def gauge(run: Run, i: int, c: Constants) -> tuple[Lanes, Lanes]:
    """A row's largest weight. The row is lost if that has run away, or no multiplier can see it."""
    level = run.w[0] & 0
    for j in range(run.n):
        level = max(level, magnitude(run.w[i * run.n + j]))
    return level, (level >= c.own.runaway_weight) | (level < 1 << c.tap_shift)


@part
def divisor(root_x: Lanes, root_y: Lanes, c: StepConstants) -> Lanes:
    quiet = (c.delta + (root_y << DIVISOR_EXTRA_FRAC)) << 1
    one = 1 << (POWER_FRAC + DIVISOR_EXTRA_FRAC)
    loud = c.delta - one + (product(root_y, root_y) >> c.divisor_shift)
    return quiet + ((loud - quiet) & (root_y > _KNEE_CODE))


@part
def adapt(run: Run, update: Update, c: Constants) -> Lanes:
    """W += gain^2 T - z u^T, with u = T^T z. A leaking row does without its first term."""
    n, z, u, own = run.n, run.z, run.own, c.own
    taps = _taps_in(run, run.slot + 1 if run.slot < c.delay else 0)
    for j in range(n):
        u[j] = 0
    for i in range(n):
        z[i] = z_i = scaled(run, update.y[i] & update.adapting, update.gain, c)
        for j in range(n):
            u[j] += product(taps[i * n + j], z_i)
    for j in range(n):
        u[j] = saturate(drop_bits(u[j], own.u), own.u_bits)
    leaks = any_leaks(run, update, update.adapting, c)
    rate = top_word(product(update.gain, update.gain), own.rate_shift) & update.adapting
    spills = rate & 0
    for i in range(n):
        z_i, row_rate = z[i], rate & (update.leaking[i] == 0) if leaks else rate
        for j in range(n):
            growth = product(taps[i * n + j], row_rate) << own.growth_zeros
            error = growth - (product(z_i, u[j]) << own.decay_zeros)
            spills |= change(run, run.w, i * n + j, error, c)
    return overflowed(spills, c.weight_bits)


def float_rows(path: GlobalPath) -> int:
    return 1 + (path.update_delay + 1) * path.channels


@part
def float_multiply(run: FloatRun, y: Values, c: FloatConstants) -> None:
    n = len(y)
    for i in range(n):
        total, kept = 0.0, run.own[1 + run.slot * n + i]
        for j in range(n):
            kept[j] = run.w[i, j]
            total += run.w[i, j] * run.x[j]
        y[i] = total


@part
def float_gauge(w: Values, i: int, c: FloatConstants) -> tuple[float, bool]:
    level = 0.0
    for j in range(len(w)):
        level = max(level, abs(w[i, j]))
    return level, not 0 < level < c.weight_range * (1 + c.leak_share) / 2


@part
def float_divisor(beta_x: float, beta_y: float, c: FloatConstants) -> float:
    return c.delta - 1 + beta_y if beta_y > KNEE**2 else 2 * (c.delta + math.sqrt(beta_y))  # (33)


@part
def float_adapt(
    run: FloatRun,
    y: Values,
    leaking: NDArray[np.bool_],
    eta: float,
    adapting: bool,
    c: FloatConstants,
) -> None:
    if not adapting:
        return
    n, u = len(y), run.own[0]
    past_w = run.own[1 + (run.slot + 1 if run.slot < c.delay else 0) * n :]
    for j in range(n):
        u[j] = 0.0
    for i in range(n):
        for j in range(n):
            u[j] += y[i] * past_w[i, j]
    for i in range(n):
        growth, y_i = 0.0 if leaking[i] else 1.0, y[i]
        for j in range(n):
            run.w[i, j] += eta * (growth * past_w[i, j] - y_i * u[j])  # (11)
