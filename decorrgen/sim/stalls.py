"""Random stalls for the benches that run clock by clock in Python."""

import random
from collections.abc import Iterator

# The chance of stalling in a clock is one of these, for a stretch of up to LONGEST_STRETCH clocks.
STALL_RATES = (0.0, 0.0, 0.0, 0.1, 0.5, 0.95)
LONGEST_STRETCH = 80


def stall_pattern(seed: int, side: int) -> Iterator[bool]:
    """Stretches of full rate, of light stalling and of near standstill."""
    draw = random.Random(2 * seed + side)
    while True:
        rate = draw.choice(STALL_RATES)
        for _ in range(draw.randint(1, LONGEST_STRETCH)):
            yield draw.random() < rate
