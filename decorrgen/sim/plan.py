"""What a simulation is asked to do."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from decorrgen.fixedpoint import to_codes
from decorrgen.signals import Signal, stress_signal
from decorrgen.signals.source import random_stream
from decorrgen.sim.records import pack
from decorrgen.sim.stalls import Stops
from decorrgen.spec import Datapath


@dataclass(frozen=True)
class Segment:
    """A reset, then a signal. With `cut`, the next reset comes after that many clocks."""

    signal: Signal
    cut: int | None = None

    def words(self, path: Datapath, seed: int) -> list[int]:
        """s_axis_tdata for each sample."""
        return [int.from_bytes(row, "little") for rows in self.packed(path, seed) for row in rows]

    def packed(self, path: Datapath, seed: int) -> Iterator[np.typing.NDArray[np.uint8]]:
        padding = random_stream(seed, 4)
        for chunk in self.signal.chunks():
            yield pack(to_codes(chunk, path.input), path.input, padding)


@dataclass(frozen=True)
class Plan:
    name: str
    segments: tuple[Segment, ...]
    stalls: bool
    seed: int

    @property
    def samples(self) -> int:
        return sum(segment.signal.samples for segment in self.segments)


def handshake_plan(path: Datapath, samples: int, resets: int, seed: int) -> Plan:
    """Stress, resets that land at random phases of the pipeline, then stress again."""
    random = random_stream(seed, 5)
    timing = path.timing
    longest = 3 * timing.settled

    def segment(variant: int, length: int, cut: int | None = None) -> Segment:
        return Segment(stress_signal(path.channels, path.input, length, seed, variant), cut)

    cuts = random.integers(1, longest, resets).tolist()
    interrupted = (
        segment(2 + i, cut // timing.cycles_per_sample + 1, cut) for i, cut in enumerate(cuts)
    )
    segments = (segment(0, samples // 2), *interrupted, segment(1, samples - samples // 2))
    return Plan("stalls and resets", segments, stalls=True, seed=seed)


def patience(path: Datapath) -> int:
    """Clocks without a transfer after which the core has hung, whatever the stalls."""
    return 1000 + 2 * (path.timing.settled + Stops.of(path.timing).longest)
