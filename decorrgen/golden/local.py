"""The bit-accurate local rule. docs/arithmetic.md defines it, under the same step names.

Saturation, leakage, restarts and marks are rare. A group of runs is *alert* for as long as one of
them can still have consequences, and the guards' bookkeeping is done only then.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from decorrgen.fixedpoint import Codes, Rounder, rounder
from decorrgen.golden import dc, events, step
from decorrgen.golden.controls import FROZEN, IGNORED, POWERS_LOADED
from decorrgen.golden.dc import DcConstants, remove_dc
from decorrgen.golden.events import count, limited, rounded
from decorrgen.golden.jit import kernel, part
from decorrgen.golden.lanes import Lanes, Rows, after, any_lane, product, rows, top_word
from decorrgen.golden.step import GAIN, StepConstants, track_step
from decorrgen.spec import Datapath, Status

SATURATED, RESTARTED, LEAKING = map(int, Status)
NEVER = 1 << 62
SIGN_BIT = -(1 << 63)
# Groups take turns after this many values of a channel, so that memory is walked nearly in order.
TILE_VALUES = 2048
# Up to here the loops are so short that it pays to compile the channel count in.
MAX_FIXED_CHANNELS = 4

# The guards' rows.
RESUME_AT, RELOAD_AT, OVERLOAD_RUN, LEAK_PHASE, NEXT_STATUS = range(5)
GUARD_ROWS = 5
# What the runs of a group share: when the alert ends, and the samples that DC has learnt from.
ALERT_UNTIL, DC_SAMPLES = range(2)


class Constants(NamedTuple):
    channels: int
    delay: int
    tap_shift: int
    output: Rounder
    output_bits: int
    scales: bool
    z: Rounder
    z_bits: int
    z_zeros: int
    gain_square_frac: int
    identity_shift: int
    update: Rounder
    weight_bits: int
    restart: bool
    restart_delay: int
    overload_samples: int
    overload_weight: int
    leak_weight: int
    leak_shift: int
    dc: DcConstants
    step: StepConstants
    counts: bool  # whether to tally events
    marked: bool = False  # whether the samples come with marks

    @classmethod
    def of(cls, path: Datapath, counts: bool = False) -> Self:
        guard = path.spec.guard
        return cls(
            channels=path.channels,
            delay=path.update_delay,
            tap_shift=path.tap_shift,
            output=rounder(path.output_shift, path.rounding),
            output_bits=path.output.bits,
            scales=path.step.gain_frac > 0
            or path.z_aligned != path.output
            or path.z != path.output,
            z=rounder(path.z_shift, path.rounding),
            z_bits=path.z.bits,
            z_zeros=path.z_aligned.frac - path.z.frac,
            gain_square_frac=2 * path.step.gain_frac,
            identity_shift=path.identity_shift,
            update=rounder(path.update_shift, path.rounding),
            weight_bits=path.weight.bits,
            restart=guard.restart,
            restart_delay=path.restart_delay,
            overload_samples=guard.overload_samples or NEVER,
            overload_weight=min(path.overload_weight, NEVER),
            leak_weight=path.leak_weight if guard.leak else NEVER,
            leak_shift=path.leak_shift,
            dc=DcConstants.of(path, counts),
            step=StepConstants.of(path),
            counts=counts,
        )


class Span(NamedTuple):
    """Part of one call's samples."""

    first_sample: int
    length: int
    call: tuple[int, int]  # the call's first and last sample
    marks: NDArray[np.uint8]  # of the call's samples


class Layout(NamedTuple):
    """The first row of each part of a run's state. Row 0 starts W's upper triangle, by rows."""

    x: int
    z: int
    guard: int
    step: int
    dc: int
    tally: int
    history: int


def layout_of(n: int) -> Layout:
    x = n * (n + 1) // 2
    guard = x + 2 * n
    first_dc = guard + GUARD_ROWS + step.ROWS
    tally = first_dc + n * dc.ROWS_PER_CHANNEL
    return Layout(x, x + n, guard, guard + GUARD_ROWS, first_dc, tally, tally + events.ROWS)


def _past_rows(n: int) -> int:
    """What is kept of a sample for its update: y, which lines are to leak, and whether ignored."""
    return 2 * n + 1


def used_row(n: int, delay: int) -> int:
    """Where the W that a call's last sample used is kept, after everything else."""
    return layout_of(n).history + (delay + 1) * _past_rows(n)


def aftermath(c: Constants) -> int:
    """The longest consequence: the wait for a reload, then the updates skipped after it."""
    return c.restart_delay + c.delay + 2


def _is_bare(c: Constants) -> bool:
    """A fixed step, no DC removal, and rounding that is one addition and one shift."""
    extras = c.dc.enabled or c.step.normalize or c.output.ties_to_even or c.update.ties_to_even
    return not (extras or c.marked) and c.output.shift >= 0 and c.update.shift >= 0


layout, past_rows, is_bare = part(layout_of), part(_past_rows), part(_is_bare)
_aftermath = part(aftermath)


@cache
def weight_rows(n: int) -> NDArray[np.intp]:
    """The row of the state that holds each w_ij."""
    i, j = np.triu_indices(n)
    places = np.empty((n, n), np.intp)
    places[i, j] = places[j, i] = np.arange(len(i))
    return places


def initial_state(path: Datapath) -> NDArray[np.int64]:
    """One run's state after reset."""
    n = path.channels
    at, used = layout_of(n), used_row(n, path.update_delay)
    state = np.zeros(used + path.weight_count, np.int64)
    state[: at.x] = state[used:] = path.initial_codes
    state[at.guard + RESUME_AT] = path.update_delay
    state[at.guard + RELOAD_AT] = NEVER
    state[at.step : at.dc] = step.initial_rows(path)
    return state


@part
def _diagonal(i: int, n: int) -> int:
    """Where w_ii is stored; w_ij follows it by j - i."""
    return i * n - (i * (i - 1) >> 1)


@part
def _multiply(w: Rows, x: Rows, y: Rows, tally: Rows, n: int, c: Constants) -> Lanes:
    """y = W x, rounded but not yet saturated. Returns non-zero in the runs that overflow."""
    for i in range(n):
        y[i] = 0
    half_range = 1 << (c.output_bits - 1)
    spill = x[0] & 0
    for i in range(n):
        row, x_i = after(w, _diagonal(i, n) - i), x[i]
        total = y[i] + product(top_word(row[i], c.tap_shift), x_i)
        for j in range(i + 1, n):
            tap = top_word(row[j], c.tap_shift)
            total += product(tap, x[j])
            y[j] += product(tap, x_i)
        y[i] = y_i = rounded(total, c.output, tally, events.Y_TIE, c.counts)
        spill |= y_i + half_range
    return spill & -2 * half_range


@part
def _diagonal_strays(w: Rows, n: int, c: Constants) -> Lanes:
    """Non-zero in the runs with a diagonal weight that is negative or due to leak."""
    signs = w[0] & 0
    for i in range(n):
        w_ii = w[_diagonal(i, n)]
        signs |= w_ii | (c.leak_weight - 1 - w_ii)
    return signs & SIGN_BIT


@part
def _watch(state: Rows, now: Rows, ignored: bool, n: int, k: int, c: Constants) -> Lanes:
    """Saturate y, mark the lines to leak, and raise the alarm. Returns the sample's status."""
    w, guard, tally = state, after(state, layout(n).guard), after(state, layout(n).tally)
    status = guard[NEXT_STATUS]
    guard[NEXT_STATUS] = negative = overloaded = status & 0
    for i in range(n):
        w_ii, exact = w[_diagonal(i, n)], now[i]
        now[i] = limited(exact, c.output_bits, tally, events.Y_LIMIT, c.counts)
        now[n + i] = w_ii >= c.leak_weight
        status |= (SATURATED & (now[i] != exact)) | (LEAKING & now[n + i])
        overloaded |= (now[i] != exact) & (w_ii >= c.overload_weight)
        negative |= w_ii < 0
    now[2 * n] = -int(ignored)
    if not ignored:
        guard[OVERLOAD_RUN] = (guard[OVERLOAD_RUN] + 1) & overloaded
    if c.restart:
        overload = (guard[OVERLOAD_RUN] >= c.overload_samples) & (now[2 * n] == 0)
        count(tally, events.NEGATIVE, negative, c.counts)
        count(tally, events.OVERLOAD, overload, c.counts)
        alarm = negative | overload
        due = NEVER - ((NEVER - k - c.restart_delay) & alarm)
        guard[RELOAD_AT] = min(guard[RELOAD_AT], due)
    return status


@part
def _leak_strobe(guard: Rows, gain_square: Lanes, c: Constants) -> Lanes:
    """A mask that is set on a share gain^2 of the samples, so that the leak follows the step."""
    phase = guard[LEAK_PHASE] + gain_square
    guard[LEAK_PHASE] = phase & ((1 << c.gain_square_frac) - 1)
    return phase != guard[LEAK_PHASE]


@part
def _leak(w: Rows, lines: Rows, active: Lanes, tally: Rows, n: int, c: Constants) -> None:
    due = active & 0
    for i in range(n):
        due |= lines[i] & active
    if any_lane(due):
        count(tally, events.LEAK, due, c.counts)
        for i in range(n):
            row = after(w, _diagonal(i, n) - i)
            for j in range(i, n):
                row[j] -= (row[j] >> c.leak_shift) & (lines[i] | lines[j]) & active


@part
def _reload(w: Rows, initial: NDArray[np.int64], guard: Rows, n: int, k: int, c: Constants) -> None:
    reloading = guard[RELOAD_AT] == k
    if any_lane(reloading):
        for cell in range(_diagonal(n, n)):
            w[cell] += (initial[cell] - w[cell]) & reloading
        guard[RESUME_AT] = max(guard[RESUME_AT], (k + 1 + c.delay) & reloading)
        guard[RELOAD_AT] = max(guard[RELOAD_AT], NEVER & reloading)
        guard[NEXT_STATUS] = RESTARTED & reloading


@part
def _scale(
    y: Rows, z: Rows, gain: Lanes, adapting: Lanes, tally: Rows, n: int, c: Constants
) -> None:
    for i in range(n):
        scaled = y[i] & adapting
        if c.scales:
            scaled = rounded(product(scaled, gain), c.z, tally, events.Z_TIE, c.counts)
            scaled = limited(scaled, c.z_bits, tally, events.Z_LIMIT, c.counts) << c.z_zeros
        z[i] = scaled


@part
def _update(w: Rows, z: Rows, identity: Lanes, tally: Rows, n: int, c: Constants) -> Lanes:
    """W += eta I - z z^T, not yet saturated. Returns non-zero in the runs that overflow."""
    half_range = 1 << (c.weight_bits - 1)
    spill = identity & 0
    for i in range(n):
        row, z_i = after(w, _diagonal(i, n) - i), z[i]
        error = identity - product(z_i, z_i)
        row[i] = w_ii = row[i] + rounded(error, c.update, tally, events.UPDATE_TIE, c.counts)
        spill |= w_ii + half_range
        for j in range(i + 1, n):
            error = 0 - product(z_i, z[j])
            row[j] = w_ij = row[j] + rounded(error, c.update, tally, events.UPDATE_TIE, c.counts)
            spill |= w_ij + half_range
    return spill & -2 * half_range


@part
def _adapt(
    state: Rows, initial: NDArray[np.int64], past: Rows, alert: bool, n: int, k: int, c: Constants
) -> bool:
    """W(k) becomes W(k + 1), from what was kept of sample k - D. Returns whether W clipped."""
    at = layout(n)
    w, z, guard, tally = state, after(state, at.z), after(state, at.guard), after(state, at.tally)
    gain = state[at.step + GAIN]
    gain_square = product(gain, gain)
    adapting = strobe = gain | -1
    if c.gain_square_frac:
        strobe = _leak_strobe(guard, gain_square, c)
    if alert:
        _reload(w, initial, guard, n, k, c)
        adapting = (guard[RESUME_AT] <= k) & (past[2 * n] == 0)
        _leak(w, after(past, n), strobe & adapting, tally, n, c)

    if alert or c.scales:
        _scale(past, z, gain, adapting, tally, n, c)
    else:
        z = past
    overflow = _update(w, z, (gain_square << c.identity_shift) & adapting, tally, n, c)
    if not any_lane(overflow):
        return False
    for cell in range(_diagonal(n, n)):
        w[cell] = limited(w[cell], c.weight_bits, tally, events.W_LIMIT, c.counts)
    guard[NEXT_STATUS] |= SATURATED & (overflow != 0)
    return True


@part
def _run_group(
    state: Rows,
    shared: NDArray[np.int64],
    initial: NDArray[np.int64],
    u: Rows,
    y: Rows,
    status: Rows,
    span: Span,
    n: int,
    c: Constants,
) -> None:
    at = layout(n)
    w, x, history = state, after(state, at.x), after(state, at.history)
    guard, tally, offsets = after(state, at.guard), after(state, at.tally), after(state, at.dc)
    alert_until, dc_samples = shared[ALERT_UNTIL], shared[DC_SAMPLES]
    slot = span.first_sample % (c.delay + 1)
    for t in range(span.length):
        k, now = span.first_sample + t, after(history, slot * past_rows(n))
        mark = span.marks[k - span.call[0]] if c.marked else 0
        learns = not mark & IGNORED
        flags = remove_dc(after(u, t * n), x, offsets, tally, n, dc_samples, learns, c.dc)
        dc_samples += learns
        status[t] = flags = SATURATED & flags
        if any_lane(_multiply(w, x, now, tally, n, c) | _diagonal_strays(w, n, c)) or mark:
            alert_until = k + _aftermath(c)
        if k < alert_until:
            status[t] = flags | _watch(state, now, not learns, n, k, c)
        for i in range(n):
            y[t * n + i] = now[i]

        if c.step.normalize:
            measures = not mark & (IGNORED | POWERS_LOADED)
            track_step(after(state, at.step), x, now, n, k, measures, c.step)
        if mark & FROZEN:
            guard[RESUME_AT], guard[RELOAD_AT] = k + 1 + c.delay, NEVER
        if k == span.call[1]:
            used = after(history, (c.delay + 1) * past_rows(n))
            for cell in range(at.x):
                used[cell] = w[cell]
        slot = slot + 1 if slot < c.delay else 0
        if _adapt(state, initial, after(history, slot * past_rows(n)), k < alert_until, n, k, c):
            alert_until = k + _aftermath(c)
    shared[ALERT_UNTIL], shared[DC_SAMPLES] = alert_until, dc_samples


def local_kernel(width: int, c: Constants) -> Callable[..., None]:
    """The kernel for groups of `width` runs. Formats are arguments, so a sweep compiles once."""
    if c.counts:
        return _kernel(width, 0, False, True, True)
    fixed_channels = c.channels if c.channels <= MAX_FIXED_CHANNELS else 0
    return _kernel(width, fixed_channels, _is_bare(c), c.scales or not fixed_channels, False)


@cache
def _kernel(
    width: int, fixed_channels: int, bare: bool, scales: bool, counts: bool
) -> Callable[..., None]:
    def run_local(
        states: NDArray[np.int64],  # [groups, rows, width]
        shared: NDArray[np.int64],  # [groups, 2]
        initial: NDArray[np.int64],  # W(0)
        u: Codes,  # [samples, channels, runs]
        marks: NDArray[np.uint8],  # [samples]
        y: Codes,
        status: NDArray[np.uint8],  # [samples, runs]
        groups: tuple[int, int],
        first_sample: int,
        c: Constants,
    ) -> None:
        n = fixed_channels if fixed_channels else c.channels
        unfit = (bare and not is_bare(c)) or (not scales and (c.scales or c.gain_square_frac))
        if unfit or c.counts != counts or c.dc.counts != counts:
            # Past this line LLVM knows which branches are dead.
            raise ValueError("these constants need another kernel")
        samples, _, runs = u.shape
        tile = max(TILE_VALUES // runs, 8)
        call = first_sample, first_sample + samples - 1
        for t in range(0, samples, tile):
            for group in range(groups[0], groups[1]):
                run = group * width
                _run_group(
                    rows(states, run * states.shape[1], width, width),
                    shared[group],
                    initial,
                    rows(u, t * n * runs + run, runs, width),
                    rows(y, t * n * runs + run, runs, width),
                    rows(status, t * runs + run, runs, width),
                    Span(first_sample + t, min(tile, samples - t), call, marks),
                    n,
                    c,
                )

    return kernel(run_local, width, fixed_channels, bare, scales, counts)
