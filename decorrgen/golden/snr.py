"""How close a fixed-point output is to the float reference's."""

import math
from dataclasses import dataclass

import numpy as np

from decorrgen.fixedpoint import Values


@dataclass
class Snr:
    signal: float = 0.0
    error: float = 0.0

    def add(self, output: Values, reference: Values) -> None:
        with np.errstate(all="ignore"):  # an unguarded reference can diverge
            difference = (output - reference).ravel()
            self.signal += float(np.einsum("i,i", reference.ravel(), reference.ravel()))
            self.error += float(np.einsum("i,i", difference, difference))

    @property
    def db(self) -> float | None:
        """Infinite for identical outputs. None if the reference is silent or has diverged."""
        if not 0 < self.signal < math.inf or not self.error < math.inf:
            return None
        return 10 * math.log10(self.signal / self.error) if self.error else math.inf
