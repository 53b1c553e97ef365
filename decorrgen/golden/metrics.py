"""How white W makes its input, and how close a fixed-point output is to the float reference's."""

import math
from dataclasses import dataclass

import numpy as np

from decorrgen.fixedpoint import Codes, Format, Values
from decorrgen.golden.jit import kernel


def _add_rho(w: Values, covariance: Values, row: Values, error: Values, rho: Values) -> None:
    """Runs are innermost, where they vectorise. `row` and `error` are scratch."""
    n, _, runs = w.shape
    for i in range(n):
        for j in range(n):
            for run in range(runs):
                row[j, run] = 0.0
            for k in range(n):
                for run in range(runs):
                    row[j, run] += w[i, k, run] * covariance[k, j, run]
        for j in range(i + 1):
            for run in range(runs):
                error[run] = -1.0 * (i == j)
            for k in range(n):
                for run in range(runs):
                    error[run] += row[k, run] * w[j, k, run]
            for run in range(runs):
                rho[run] += (1 + (i != j)) * error[run] ** 2


_rho_kernel = kernel(_add_rho)


def rho_of(w: Values, covariance: Values) -> Values:
    """(51), ||I - W Rxx W^T||^2, for each run. Both arrays are [channels, channels, runs]."""
    rho = np.zeros(w.shape[2])
    _rho_kernel(np.ascontiguousarray(w), covariance, np.empty(w.shape[1:]), np.empty_like(rho), rho)
    return rho


def _sum_squares(codes: Codes, lsb: float, reference: Values) -> tuple[float, float]:
    signal = error = 0.0
    for i in range(len(codes)):
        signal += reference[i] ** 2
        error += (codes[i] * lsb - reference[i]) ** 2
    return signal, error


_energies = kernel(_sum_squares, fastmath={"reassoc"})


@dataclass
class Snr:
    signal: float = 0.0
    error: float = 0.0

    def add(self, codes: Codes, fmt: Format, reference: Values) -> None:
        if codes.shape != reference.shape:
            raise ValueError(f"shapes {codes.shape} and {reference.shape} differ")
        signal, error = _energies(codes.ravel(), fmt.lsb, reference.ravel())
        self.signal += signal
        self.error += error

    @property
    def db(self) -> float | None:
        """Infinite for identical outputs. None if the reference is silent or has diverged."""
        if not 0 < self.signal < math.inf or not self.error < math.inf:
            return None
        return 10 * math.log10(self.signal / self.error) if self.error else math.inf
