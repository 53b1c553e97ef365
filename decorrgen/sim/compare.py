"""Holding a transcript against the golden model.

A pass has to be earned: every expected sample and weight must be there, and nothing else.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from decorrgen.errors import CheckError
from decorrgen.fixedpoint import Codes, Samples
from decorrgen.golden import FixedOutput, FloatModel, GoldenModel
from decorrgen.golden.metrics import Snr
from decorrgen.progress import progress_bar
from decorrgen.sim.bench import Bench
from decorrgen.sim.plan import Plan, Segment
from decorrgen.sim.records import Kind, Transcript
from decorrgen.spec import Spec, Status


@dataclass(frozen=True)
class Mismatch:
    """`sample` counts from the last reset. Values are codes, and absent for a protocol fault."""

    test: str
    what: str
    sample: int
    channel: int | None = None
    rtl: int | None = None
    golden: int | None = None

    def __str__(self) -> str:
        place = f"sample {self.sample}"
        if self.channel is not None:
            place += f", channel {self.channel}"
        values = "" if self.rtl is None else f": RTL {self.rtl}, golden {self.golden}"
        return f"{self.test}: {self.what} at {place}{values}"


@dataclass
class Verdict:
    samples: int = 0
    mismatches: int = 0
    first: Mismatch | None = None
    snr: Snr = field(default_factory=Snr)

    def add(self, count: int, mismatch: Mismatch) -> None:
        self.mismatches += count
        self.first = self.first or mismatch


def check(
    spec: Spec, bench: Bench, plan: Plan, *, against_float: bool = False, weights: bool = True
) -> Verdict:
    outcome = bench.run(plan)
    transcript = Transcript(outcome.transcript, spec.datapath)
    verdict = _compare(spec, plan, transcript, against_float, weights)
    # A mismatch explains a bench that gave up. A bench that recorded nothing has another cause.
    if outcome.crash and not (verdict.first and outcome.transcript.stat().st_size):
        raise CheckError(outcome.crash)
    return verdict


def _compare(
    spec: Spec, plan: Plan, transcript: Transcript, against_float: bool, weights: bool
) -> Verdict:
    verdict = Verdict()
    for index, segment in enumerate(plan.segments):
        test = plan.name if len(plan.segments) == 1 else f"{plan.name}, reset {index + 1}"
        checker = _SegmentCheck(spec, test, transcript, verdict)
        if not checker.run(segment, FloatModel(spec) if against_float else None, weights):
            return verdict
    if transcript.next_kind() is not None:
        checker.fault(1)
    return verdict


class _SegmentCheck:
    def __init__(self, spec: Spec, test: str, transcript: Transcript, verdict: Verdict) -> None:
        self._test, self._transcript, self._verdict = test, transcript, verdict
        self._golden = GoldenModel(spec)
        self._used_weights = self._golden.weight_codes
        self._seen = 0

    def run(self, segment: Segment, reference: FloatModel | None, weights: bool) -> bool:
        """Returns whether the transcript is still in step with the plan."""
        if not self._transcript.reset():
            return self.fault(segment.signal.samples)
        with progress_bar("comparing", segment.signal.samples) as bar:
            for chunk in segment.signal.chunks():
                expected = self._expect(chunk)
                codes, status = self._transcript.samples(len(chunk))
                self._check_samples(codes, status, expected)
                if len(codes) < len(chunk):
                    break
                if reference is not None:
                    self._verdict.snr.add(codes, expected.format, reference.process(chunk).values)
                bar.update(len(chunk))
        following = self._transcript.next_kind()
        if segment.cut is not None and following is Kind.RESET:
            return True
        if self._seen < segment.signal.samples or (weights and following is not Kind.WEIGHT):
            return self.fault(max(segment.signal.samples - self._seen, 1))
        return not weights or self._check_weights()

    def _expect(self, chunk: Samples) -> FixedOutput:
        """The core leaves an update until the next sample, so it ends with the W that it used."""
        early = self._golden.process(chunk[:-1])
        self._used_weights = self._golden.weight_codes
        last = self._golden.process(chunk[-1:])
        codes = np.concatenate([early.codes, last.codes])
        return FixedOutput(codes, np.concatenate([early.status, last.status]), last.format)

    def fault(self, count: int) -> bool:
        self._verdict.add(count, Mismatch(self._test, self._transcript.fault(), self._seen))
        return False

    def _check_samples(
        self, codes: Codes, status: NDArray[np.uint8], expected: FixedOutput
    ) -> None:
        wrong_codes = codes != expected.codes[: len(codes)]
        wrong_status = status ^ expected.status[: len(codes)]
        if wrong_codes.any() or wrong_status.any():
            wrong = np.flatnonzero(wrong_codes.any(axis=1) | (wrong_status != 0))
            k = int(wrong[0])
            if wrong_codes[k].any():
                i = int(wrong_codes[k].argmax())
                found = (
                    "y differs",
                    self._seen + k,
                    i,
                    int(codes[k, i]),
                    int(expected.codes[k, i]),
                )
                mismatch = Mismatch(self._test, *found)
            else:
                flag = next(flag for flag in Status if wrong_status[k] & flag)
                level = int(bool(status[k] & flag))
                what = f"the {str(flag.name).lower()} pin differs"
                mismatch = Mismatch(self._test, what, self._seen + k, None, level, 1 - level)
            self._verdict.add(len(wrong), mismatch)
        self._seen += len(codes)
        self._verdict.samples += len(codes)

    def _check_weights(self) -> bool:
        rows, columns = np.triu_indices(self._golden.spec.channels)
        expected = self._used_weights[rows, columns]
        found = self._transcript.weights()
        if len(found) < len(expected):
            return self.fault(1)
        if len(wrong := np.flatnonzero(found != expected)):
            cell = wrong[0]
            what = f"the final W[{rows[cell]}, {columns[cell]}] differs"
            values = int(found[cell]), int(expected[cell])
            self._verdict.add(len(wrong), Mismatch(self._test, what, self._seen, None, *values))
        return True
