"""How the mean of W approaches its steady value: (28) and (32) of Douglas and Cichocki."""

import math
from dataclasses import dataclass

import numpy as np

from decorrgen.explore.stimulus import Stimulus
from decorrgen.explore.theory import amplitudes_of, first_gains, input_covariance, step_divisor
from decorrgen.fixedpoint import Values
from decorrgen.spec import Spec

HORIZON = 10**9
_GROWTH = 1.02
_STEP_TOLERANCE = 0.05
# The steady window is a run's last quarter.
WINDOW_START = 0.75
SHORTEST_RUN, LONGEST_RUN = 4096, 1 << 22


@dataclass(frozen=True)
class Transient:
    """The part of rho that comes from the mean of W, over time."""

    times: Values
    rho: Values
    step_share: Values  # the step, over its final value
    slowest: float  # time constant, in samples, at the final step
    step_settles: float  # the sample from which the step stays near its final value

    def samples_until(self, rho: float) -> float:
        """Infinite if the mean never stays below `rho`."""
        above = np.flatnonzero(self.rho > rho)
        if not len(above):
            return 0.0
        return math.inf if above[-1] + 1 == len(self.times) else float(self.times[above[-1] + 1])

    def settled_after(self, steady_rho: float) -> float:
        """The mean adds under a tenth to rho, and the fluctuations have had time to build up."""
        return max(self.samples_until(steady_rho / 10), self.step_settles + 1.2 * self.slowest)

    def run_length(self, steady_rho: float, shortest_window: int) -> int:
        """Samples enough for the steady window to start with time in hand."""
        settling = 1.25 * self.settled_after(steady_rho) / WINDOW_START
        needed = min(max(settling, shortest_window / (1 - WINDOW_START)), LONGEST_RUN)
        return max(math.ceil(needed / SHORTEST_RUN), 1) * SHORTEST_RUN


def transient(spec: Spec, stimulus: Stimulus) -> Transient:
    """Each mode's gain u = sqrt(lambda) w follows du/dk = eta sqrt(lambda) (1 - u^2)."""
    covariance = input_covariance(spec, stimulus)[0]
    amplitudes = amplitudes_of(covariance)[0]
    power = float(amplitudes @ amplitudes)
    # A mode that needs more gain than the weights have stops short, and counts as steady error.
    reach = np.minimum(amplitudes * spec.datapath.weight_limit, 1)
    gains = first_gains(spec, covariance)
    beta_x = beta_y = spec.step.initial_power
    final_divisor = step_divisor(spec, power, spec.channels)
    times, errors, shares, step_settles = [0], [], [], 0
    while True:
        free = (reach == 1) | (gains < reach)
        errors.append(float((((gains**2 - 1) * free) ** 2).sum()))
        shares.append(final_divisor / step_divisor(spec, beta_x, beta_y))
        # Once the mean has settled, only beta_x can still be far from its final value.
        if abs(step_divisor(spec, beta_x, spec.channels) / final_divisor - 1) > _STEP_TOLERANCE:
            step_settles = times[-1]
        if times[-1] >= HORIZON or (errors[-1] < 1e-14 and step_settles < times[-1]):
            break
        span = max(round(times[-1] * (_GROWTH - 1)), 1)
        kept = spec.step.smoothing**span
        beta_x = power + (beta_x - power) * kept
        beta_y += (float(gains @ gains) - beta_y) * (1 - kept)
        progress = np.tanh(spec.step.size / step_divisor(spec, beta_x, beta_y) * amplitudes * span)
        gains = np.where(free, (gains + progress) / (1 + gains * progress), gains)
        times.append(times[-1] + span)
    weakest = amplitudes[reach == 1].min(initial=math.inf)
    slowest = final_divisor / (2 * spec.step.size * weakest)
    return Transient(
        np.array(times, float), np.array(errors), np.array(shares), slowest, step_settles
    )
