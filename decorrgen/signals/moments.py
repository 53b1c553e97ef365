"""The mean and covariance of a signal that arrives in chunks."""

import numpy as np

from decorrgen.fixedpoint import Values


class Moments:
    def __init__(self, channels: int) -> None:
        self._count = 0
        self._origin = np.zeros(channels)
        self._sum = np.zeros(channels)
        self._products = np.zeros((channels, channels))

    def add(self, chunk: Values) -> None:
        if self._count == 0:
            # Measuring from the first sample keeps a large offset from swamping a small signal.
            self._origin = chunk[0].copy()
        with np.errstate(over="ignore", invalid="ignore"):
            centred = chunk - self._origin
            self._count += len(chunk)
            self._sum += np.ones(len(chunk)) @ centred
            self._products += centred.T @ centred

    @property
    def mean(self) -> Values:
        return self._origin + self._sum / self._count

    def covariance(self, remove_mean: bool = True) -> Values:
        drift = self._sum / self._count
        with np.errstate(over="ignore", invalid="ignore"):
            centred = self._products / self._count - np.outer(drift, drift)
            return centred if remove_mean else centred + np.outer(self.mean, self.mean)

    @property
    def largest_correlation(self) -> float:
        return float(largest_correlation(self.covariance()))


def largest_correlation(covariance: Values) -> Values:
    """Between two different channels, on the last two axes. A constant one correlates with none."""
    powers = np.diagonal(covariance, axis1=-2, axis2=-1)
    with np.errstate(over="ignore", invalid="ignore"):
        scale = np.sqrt(np.where(powers > 0, powers, np.inf))[..., np.newaxis]
        return np.asarray(np.abs(np.triu(covariance / scale / scale.mT, 1)).max(axis=(-2, -1)))
