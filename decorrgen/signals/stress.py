"""A signal built to reach what ordinary input never does: saturation, restarts and the leak."""

from collections.abc import Callable

import numpy as np

from decorrgen.fixedpoint import Format, Values
from decorrgen.signals.signal import Signal, from_array
from decorrgen.signals.source import random_stream


def stress_signal(channels: int, fmt: Format, samples: int, seed: int, variant: int = 0) -> Signal:
    """Codes. The pieces keep their shares of `samples`, so a short signal still has them all."""
    random = random_stream(seed, 3, variant)

    def noise(level: float) -> Callable[[int], Values]:
        mixing = np.eye(channels) + random.standard_normal((channels, channels)) / channels
        return lambda length: level * random.standard_normal((length, channels)) @ mixing

    def wave(length: int) -> Values:
        phase = np.arange(length)[:, np.newaxis] * random.uniform(0.01, 1.5)
        return np.sin(phase + random.uniform(0, 2 * np.pi, channels))

    def held(level: float) -> Callable[[int], Values]:
        return lambda length: np.full((length, channels), level)

    pieces: list[tuple[int, Callable[[int], Values]]] = [
        (8, noise(0.1)),
        (4, lambda length: random.uniform(-1, 1, (length, channels))),
        (3, held(-1)),
        (1, held(1)),
        (1, held(-1)),
        (4, lambda length: np.sign(wave(length))),
        (3, lambda length: random.choice([-1.0, 1.0], (length, channels))),
        (4, lambda length: 0.7 * wave(length)),
        (4, noise(4 / fmt.max_code)),
        (40, held(0)),
        (6, noise(2)),
        (5, lambda length: noise(0.01)(length)[:, :1].repeat(channels, 1)),
        (7, noise(0.003)),
        (10, noise(0.25)),
    ]
    shares = np.cumsum([0, *(share for share, _ in pieces)])
    lengths = np.diff(shares * samples // shares[-1])
    x = np.concatenate([piece(length) for length, (_, piece) in zip(lengths, pieces, strict=True)])
    return from_array(np.rint(x * -fmt.min_code).clip(fmt.min_code, fmt.max_code).astype(np.int32))
