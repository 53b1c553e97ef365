"""What theory expects of the float reference. Every core that shares it shares this."""

import math
from dataclasses import dataclass

from decorrgen.explore.quantisation import Precision
from decorrgen.explore.stimulus import Stimulus
from decorrgen.explore.theory import (
    Steady,
    amplitudes_of,
    delay_bound,
    input_covariance,
    predict,
    safe_step,
    step_divisor,
)
from decorrgen.explore.transient import WINDOW_START, Transient, transient
from decorrgen.fixedpoint import Values
from decorrgen.spec import Spec

# Stands in for the steady error of an unstable step when a run length is needed.
_NOMINAL_RHO = 0.1


@dataclass(frozen=True)
class Outlook:
    steady: Steady
    transient: Transient
    amplitudes: Values  # the square roots of Rxx's eigenvalues, rising
    eta: float  # the step in the steady state
    # Limits on step.size, which for a normalised step differs from eta.
    largest_step: float
    safe_step: float
    shortest_window: int

    @property
    def _rho(self) -> float:
        return self.steady.rho if math.isfinite(self.steady.rho) else _NOMINAL_RHO

    @property
    def settling_samples(self) -> float:
        """Until rho is within 3 dB of its steady value."""
        return self.transient.samples_until(self._rho)

    def settles_within(self, samples: int) -> bool:
        """Before the steady window of a run of this length."""
        return self.transient.settled_after(self._rho) <= WINDOW_START * samples

    @property
    def run_length(self) -> int:
        return self.transient.run_length(self._rho, self.shortest_window)


def outlook(reference: Spec, stimulus: Stimulus) -> Outlook:
    amplitudes = amplitudes_of(input_covariance(reference, stimulus)[0])[0]
    divisor = step_divisor(reference, float(amplitudes @ amplitudes), reference.channels)
    delay = reference.array.update_delay
    return Outlook(
        steady=predict(reference.datapath, stimulus, Precision()),
        transient=transient(reference, stimulus),
        amplitudes=amplitudes,
        eta=reference.step.size / divisor,
        largest_step=delay_bound(delay, amplitudes.max()) * divisor,
        safe_step=safe_step(delay, amplitudes) * divisor,
        shortest_window=stimulus.shortest_window,
    )
