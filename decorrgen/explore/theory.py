"""The steady error of the local rule, predicted. docs/theory.md derives each term.

Arrays have a leading axis for the runs, which differ in their mixing matrix.
"""

import math
from typing import NamedTuple

import numpy as np

from decorrgen.explore.quantisation import Precision, UpdateLaw, truncation_variance, update_law
from decorrgen.explore.stimulus import Stimulus
from decorrgen.fixedpoint import Values
from decorrgen.spec import Datapath, Spec

_MOST_STEP_ITERATIONS = 4
_MOST_LEAK_ITERATIONS = 400
# Directions weaker than this, relative to the strongest, are taken as empty.
_POWER_FLOOR = 1e-14


class Steady(NamedTuple):
    """Infinite rho means that there is no steady state."""

    rho: float = math.inf
    # The mean square of each output's error from all but the weights: the rest of the SNR.
    direct_error: float = math.inf


def input_covariance(spec: Spec, stimulus: Stimulus) -> Values:
    """Rxx as rho counts it: after the input shift, before any rounding or clipping."""
    return stimulus.covariance(spec.remove_dc) * 4.0**spec.input_shift


def first_gains(spec: Spec, covariance: Values) -> Values:
    """Each mode's gain under W(0). Of a matrix, only what stays within each mode counts."""
    amplitudes, directions = amplitudes_of(covariance)
    w = np.array(spec.datapath.initial_values)
    gains: Values = amplitudes * np.einsum("im,ij,jm->m", directions, w, directions).clip(0)
    return gains


def step_divisor(spec: Spec, input_power: float, output_power: float) -> float:
    """What (34) divides eta0 by."""
    if not spec.step.normalize:
        return 1.0
    return spec.step.delta + math.sqrt(input_power) * (1 + math.sqrt(output_power))


def delay_bound(delay: int, strongest: float) -> float:
    """The mean recursion is stable for steps below this, and for no others."""
    return math.sin(math.pi / (4 * delay + 2)) / strongest


def safe_step(delay: int, amplitudes: Values) -> float:
    """The fluctuations, too, stay bounded below this, by experience with Gaussian input."""
    return min(
        1 / (32 * float(np.linalg.norm(amplitudes))), delay_bound(delay, amplitudes.max()) / 4
    )


def amplitudes_of(covariance: Values) -> tuple[Values, Values]:
    """The square roots of the eigenvalues, and the eigenvectors."""
    powers, directions = np.linalg.eigh(covariance)
    return np.sqrt(np.maximum(powers, max(powers.max() * _POWER_FLOOR, 1e-100))), directions


def predict(path: Datapath, stimulus: Stimulus, precision: Precision) -> Steady:
    spec, identity = path.spec, np.eye(path.channels)
    true = input_covariance(spec, stimulus)
    input_noise = (precision.input_lsb**2 + precision.dc_lsb**2) / 12
    seen = stimulus.clipped_covariance(spec.remove_dc) + input_noise * identity
    seen *= 4.0**spec.input_shift * (1 + spec.remove_dc / (2 * spec.dc.time_constant))
    amplitudes, directions = amplitudes_of(seen)

    eta, law = _resting_update(path, stimulus, precision, float((amplitudes**2).sum(axis=1).mean()))
    if law is None or not -1 / max(path.channels - 1, 1) < law.correlation < 1:
        return Steady()

    target = law.variance * (identity + law.correlation * (1 - identity))
    w = _whitener(amplitudes, directions, target)
    held = np.diagonal(w, axis1=1, axis2=2) > precision.weight_limit
    # The leak acts in steps, so a held weight is a sawtooth of this relative depth.
    tooth = 2.0**-path.leak_shift * spec.guard.leak
    if (runs := held.any(axis=1)).any():
        limit = precision.weight_limit * (1 - tooth / 2)
        w[runs] = _hold_at_limit(path, w[runs], seen[runs], target, limit)
    whitened = w @ true @ w
    bias = ((whitened - identity) ** 2).sum(axis=(1, 2))
    bias += ((2 * tooth * np.diagonal(whitened, axis1=1, axis2=2) * held) ** 2).sum(axis=1) / 12

    wander = _wander(spec, stimulus, eta, law, amplitudes, directions)
    if wander is None:
        return Steady()
    # A change of mode (i, j) of W moves the same mode of W Rxx W by this factor.
    gains = np.einsum("rai,rab,rbi->ri", directions, true @ w, directions)
    fluctuation = ((gains[:, np.newaxis] + gains[..., np.newaxis]) ** 2 * wander).sum(axis=(1, 2))
    if precision.tap_lsb:
        kept = 1 - (precision.weight_lsb / precision.tap_lsb) ** 2
        fluctuation += kept * _truncation_error(w, true, wander, directions, precision.tap_lsb)

    through_w = input_noise * 4.0**spec.input_shift * (w**2).sum(axis=(1, 2)).mean() / path.channels
    direct = through_w + precision.output_lsb**2 / 12 + law.clipping_error
    return Steady(float((bias + fluctuation).mean()), float(direct))


def _resting_update(
    path: Datapath, stimulus: Stimulus, precision: Precision, input_power: float
) -> tuple[float, UpdateLaw | None]:
    """The steady step, and the update's law at that step."""
    spec, step = path.spec, path.step

    def law_at(eta: float) -> UpdateLaw | None:
        gain = math.sqrt(eta * 2.0**step.shift)
        return update_law(precision, eta, gain, path.rounding, stimulus.output_kurtosis)

    if not spec.step.normalize:
        realised = (step.gain / 2**step.gain_frac) ** 2 / 2.0**step.shift
        eta = spec.step.size if precision == Precision() else realised
        return eta, law_at(eta)
    # The step depends on the output's power, which coarse formats move away from 1.
    power = 1.0
    for _ in range(_MOST_STEP_ITERATIONS):
        eta = spec.step.size / step_divisor(spec, input_power, power * path.channels)
        law = law_at(eta)
        if law is None or math.isclose(power, law.output_power, rel_tol=0.01):
            break
        power = law.output_power
    return eta, law


def _whitener(amplitudes: Values, directions: Values, target: Values) -> Values:
    """The positive definite W with W Rxx W = target."""
    scale = amplitudes[:, np.newaxis] * amplitudes[..., np.newaxis]
    powers, vectors = np.linalg.eigh(directions.mT @ target @ directions * scale)
    root = vectors * np.sqrt(np.maximum(powers, 0))[:, np.newaxis] @ vectors.mT
    return np.asarray(directions @ (root / scale) @ directions.mT)


def _hold_at_limit(path: Datapath, w: Values, seen: Values, target: Values, limit: float) -> Values:
    """Where the mean rests when the leak, or saturation, stops the diagonal at `limit`."""
    n = path.channels
    values, vectors = np.linalg.eigh(w)
    w = vectors * np.minimum(values, limit)[:, np.newaxis] @ vectors.mT
    step = 0.4 / np.sqrt(np.trace(seen, axis1=1, axis2=2) + limit**-2)[:, np.newaxis, np.newaxis]
    full_leak = 2.0 ** (path.step.shift - path.leak_shift)
    for _ in range(_MOST_LEAK_ITERATIONS):
        moved = w + step * (target - w @ seen @ w)
        if path.spec.guard.leak:
            # The share of the time that each line must leak to keep its diagonal at the limit.
            excess = np.diagonal(moved, axis1=1, axis2=2)[..., np.newaxis] - limit
            idle = 1 - np.clip(excess / (step * full_leak * limit), 0, 1)
            moved -= step * full_leak * w * (1 - np.where(np.eye(n), idle, idle * idle.mT))
        else:
            moved = moved.clip(-limit, limit)
        change, w = np.abs(moved - w).max(), moved
        if change < 1e-5 * limit:
            break
    return np.asarray(w)


def _wander(
    spec: Spec,
    stimulus: Stimulus,
    eta: float,
    law: UpdateLaw,
    amplitudes: Values,
    directions: Values,
) -> Values | None:
    """The variance of each mode of W about its mean. None if a mode is unstable."""
    twice_on_diagonal = 1 + np.eye(spec.channels)
    # How much of each mode lies in the stored diagonal, whose update is quantised differently.
    overlap = (directions**2).mT @ directions**2
    on_diagonal = 2 * overlap / twice_on_diagonal
    slope = law.cross_slope + (law.diagonal_slope - law.cross_slope) * on_diagonal
    noise = law.cross_noise * (twice_on_diagonal - 2 * overlap) + law.diagonal_noise * overlap

    sums = amplitudes[:, np.newaxis] + amplitudes[..., np.newaxis]
    decay = eta * slope * law.variance**0.5 * sums
    if decay.max() >= delay_bound(spec.array.update_delay, 0.5):
        return None
    whitening = directions.mT / amplitudes[..., np.newaxis] * 2.0**spec.input_shift
    # The law has counted each output's own kurtosis; the rest passes as any small change does.
    excess = stimulus.excess_noise(whitening, decay, spec.remove_dc)
    excess -= stimulus.output_kurtosis * overlap
    noise = np.maximum(noise + (slope * law.variance) ** 2 * excess, 0)

    angle = 2 * np.arcsin(decay / 2)
    lag = (spec.array.update_delay + 0.5) * angle
    return np.asarray(eta**2 * noise * (1 + np.sin(lag)) / (2 * np.sin(angle) * np.cos(lag)))


def _truncation_error(
    w: Values, true: Values, wander: Values, directions: Values, lsb: float
) -> Values:
    """What cutting each weight to the multiplier's bits adds to rho."""
    twice_on_diagonal = 1 + np.eye(w.shape[1])
    shares = directions**2
    variance = shares @ (wander / twice_on_diagonal) @ shares.mT * twice_on_diagonal
    root = true @ w
    own = np.diagonal(root, axis1=1, axis2=2)[..., np.newaxis]
    row_power = (root**2).sum(axis=2, keepdims=True)
    # The squared change of W Rxx W for a unit change of one stored weight, shared by its copies.
    sensitivity = row_power + row_power.mT + 2 * (own * own.mT + root * root.mT)
    sensitivity -= 2 * own**2 * np.eye(w.shape[1])
    return np.asarray((sensitivity * truncation_variance(w, variance, lsb)).sum(axis=(1, 2)))


def predicted_snr_db(core: Steady, reference: Steady, channels: int) -> float:
    """Rough: an error of e in W Rxx W is one of about e / 2 in y."""
    if math.isinf(core.rho) or math.isinf(reference.rho):
        return -math.inf
    error = core.direct_error + abs(core.rho - reference.rho) / (4 * channels)
    return -10 * math.log10(error) if error else math.inf
