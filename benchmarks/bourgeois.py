"""The separation experiments, through the public API."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import decorrgen

CAUSAL = np.array([[0, 0.5, 0.3, -0.2], [0, 0.4, -0.3, 0.1]])
DOUBLE_SIDED = {"channels": 2, "rule": "convolutive", "causal": False, "taps": 3}
BLOCK, STRIDE = 2000, 125
UNIFORM_MIXING = 0.15 * np.array([[1, 0.5, 0.3], [0.4, 1, 0.2], [0.3, 0.5, 1]])


def source_31(alpha):
    """(31), with its variance profile."""
    h = [alpha, 0.5, alpha]
    return {"h12": h, "h21": h, "variances": [[1, 0.5], [0.5, 1]]}


def figure_3(alpha):
    """The SIR gain at each iteration."""
    sir_db = decorrgen.batch(DOUBLE_SIDED, source=source_31(alpha), step=0.1).sir_db
    return sir_db - sir_db[0]


def mixing_of(h, centre=0):
    taps = np.zeros((h.shape[1], 2, 2))
    taps[:, 0, 1], taps[:, 1, 0] = h
    taps[centre, [0, 1], [0, 1]] = 1
    return taps


def mixed(mixing, s):
    """[samples, channels, ...] from sources of that shape."""
    x = np.zeros_like(s)
    for lag, matrix in enumerate(mixing):
        x[lag:] += np.einsum("ij,kj...->ki...", matrix, s[: len(s) - lag])
    return x


def turns(samples, quiet, runs):
    """Gaussian sources whose variances swap between 1 and `quiet`, and the true gate."""
    second = np.arange(samples) // BLOCK % 2 == 1
    gate = np.column_stack([second, ~second])
    s = np.random.default_rng(3).normal(size=(samples, 2, runs))
    return s * np.where(gate, quiet**0.5, 1)[..., np.newaxis], gate


class Sir(NamedTuple):
    """For each run, in dB."""

    before: np.ndarray
    after: np.ndarray
    gain_of_w: np.ndarray  # for white sources of equal power, whatever they did meanwhile


def steady_sir_db(model, mixing, s, gate=None, noise=0.0):
    """Each run's SIR before and after, in the last quarter: the mean in dB over the outputs.

    Each source goes alone through the model's W, which is read every `STRIDE` samples.
    """
    n, first = s.shape[1], len(s) * 3 // 4
    parts = np.stack([mixed(mixing * (np.arange(n) == j), s) for j in range(n)], axis=2)
    x = parts.sum(axis=2) + np.random.default_rng(4).normal(0, noise, s.shape)
    energies, gains, at_first = 0, [], model.sir_db(mixing)
    for start, stop in pairwise([0, *range(first, len(s) + 1, STRIDE)]):
        if start:
            gains.append(model.sir_db(mixing) - at_first)
            lags = len(w := model.response)
            past = sliding_window_view(parts[start - lags + 1 : stop], lags, axis=0)[..., ::-1]
            energies += (np.einsum("picr,kcjrp->kijr", w, past) ** 2).sum(axis=0)
        model.process(x[start:stop], gate=None if gate is None else gate[start:stop])
    before = _sir_db((parts[first:] ** 2).sum(axis=0))
    return Sir(before, _sir_db(energies), np.mean(gains, axis=0))


def _sir_db(energies):
    """[outputs, sources, runs]. Each output has its strongest source, and no two the same."""
    strongest = energies.max(axis=1)
    ratios = strongest / (energies.sum(axis=1) - strongest)
    sources = np.sort(energies.argmax(axis=1), axis=0)
    distinct = (np.diff(sources, axis=0) > 0).all(axis=0)
    return np.where(distinct, 10 * np.log10(ratios).mean(axis=0), 0)
