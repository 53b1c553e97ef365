"""Timing that is fair on a busy machine."""

import statistics
import time


def rates(jobs, rounds):
    """Samples a second for each `name: (function, samples)`: medians of interleaved rounds."""
    seconds = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, (function, _) in jobs.items():
            start = time.perf_counter()
            function()
            seconds[name].append(time.perf_counter() - start)
    return {name: jobs[name][1] / statistics.median(times) for name, times in seconds.items()}


def require(condition, message):
    if not condition:
        raise SystemExit(f"the benchmark is void: {message}")
