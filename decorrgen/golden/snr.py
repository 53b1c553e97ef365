"""How close a fixed-point output is to the float reference's."""

import math
from dataclasses import dataclass

from decorrgen.fixedpoint import Codes, Format, Values
from decorrgen.golden.jit import kernel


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
