"""`analyze`: step bounds, predicted error and settling time, without simulating."""

import math
from dataclasses import dataclass

from decorrgen.api.inputs import Overrides, experiment_keys, refuse_source_with_input
from decorrgen.explore.cost import Cost, cost_of
from decorrgen.explore.diagnosis import diagnose
from decorrgen.explore.experiment import DEFAULT_RUNS, Experiment
from decorrgen.explore.level import level_notes
from decorrgen.explore.measure import reference_spec
from decorrgen.explore.outlook import outlook
from decorrgen.explore.quantisation import Precision
from decorrgen.explore.theory import first_gains, input_covariance, predict, predicted_snr_db
from decorrgen.signals import SignalSource
from decorrgen.spec import SpecSource
from decorrgen.spec.files import KeySource

# Beyond this error in each mode, the linear theory is only a guide.
SMALL_RHO_PER_CHANNEL = 0.1


@dataclass(frozen=True)
class Mode:
    """One eigenvector of Rxx, by the mean theory of Douglas and Cichocki."""

    eigenvalue: float
    factor: float  # (28): what each sample leaves of W's error, once W is nearly right
    time_constant: float  # in samples
    best_first_eta: float  # (30), from W(0)
    best_eta: float  # (31)


@dataclass(frozen=True)
class AnalyzeResult:
    predicted_rho: float  # infinite if there is no steady state
    float_rho: float
    loss_db: float
    snr_db: float
    settling_samples: float
    eta: float  # the steady step; for a fixed step, step.size
    mean_bound: float  # on eta: (29), which ignores the delay and the fluctuations
    largest_step: float  # on step.size: the mean is unstable above it, given the delay
    safe_step: float  # on step.size
    spread: float
    modes: list[Mode]
    contributions: dict[str, float]
    limited_by: str
    advice: str
    cost: Cost
    notes: list[str]


def analyze(
    spec: SpecSource,
    *,
    input: SignalSource | None = None,
    source: KeySource | None = None,
    seed: int = 0,
    overrides: Overrides = None,
) -> AnalyzeResult:
    """What theory says of this core on a recording or a synthetic source."""
    refuse_source_with_input(input, source, overrides)
    keys = experiment_keys(spec, source, overrides)
    resolved, stimulus = Experiment(*keys, input, DEFAULT_RUNS, seed).case()
    path = resolved.datapath
    expected = outlook(reference_spec(resolved), stimulus)
    steady = predict(path, stimulus, Precision.of(path))
    diagnosis = diagnose(resolved, stimulus, expected)

    eta, amplitudes = expected.eta, expected.amplitudes.tolist()
    gains = first_gains(resolved, input_covariance(resolved, stimulus)[0]).tolist()
    modes = [
        Mode(s**2, 1 - 2 * eta * s, 1 / (2 * eta * s), 1 / (s * (1 + gain)), 1 / (2 * s))
        for s, gain in zip(amplitudes, gains, strict=True)
    ]
    notes = level_notes(path, stimulus.covariance(resolved.remove_dc)[0], leaked=False)
    if SMALL_RHO_PER_CHANNEL * path.channels < expected.steady.rho < math.inf:
        notes.append(
            "W wanders too far on this input for the theory to hold, and the true error can be "
            "many times the predicted one: measure it with `sweep`"
        )
    stable = math.isfinite(steady.rho) and math.isfinite(expected.steady.rho)
    return AnalyzeResult(
        predicted_rho=steady.rho,
        float_rho=expected.steady.rho,
        loss_db=10 * math.log10(steady.rho / expected.steady.rho) if stable else math.inf,
        snr_db=predicted_snr_db(steady, expected.steady, path.channels),
        settling_samples=expected.transient.samples_until(steady.rho) if stable else math.inf,
        eta=eta,
        mean_bound=2 / (amplitudes[-1] * (1 + max(gains[-1], 1))),
        largest_step=expected.largest_step,
        safe_step=expected.safe_step,
        spread=(amplitudes[-1] / amplitudes[0]) ** 2,
        modes=modes,
        contributions=diagnosis.contributions,
        limited_by=diagnosis.limited_by,
        advice=diagnosis.advice,
        cost=cost_of(path),
        notes=notes,
    )
