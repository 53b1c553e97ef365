"""The finished points of a sweep, kept so that an interrupted one resumes."""

import hashlib
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from decorrgen.explore.measure import Measurement
from decorrgen.explore.stimulus import Stimulus
from decorrgen.spec import Spec

# Raise this when a measurement's meaning changes, and older entries are simply not matched.
METHOD = f"1 {version('decorrgen')}"


def fingerprint(spec: Spec, stimulus: Stimulus, samples: int) -> str:
    """Of everything that a measurement depends on."""
    described = json.dumps([METHOD, spec.model_dump(), stimulus.identity, samples])
    return hashlib.sha256(described.encode()).hexdigest()[:32]


class Journal:
    """One JSON object a line, only ever appended to. Without a file it forgets."""

    def __init__(self, file: Path | None) -> None:
        self._file = file

    def finished(self, wanted: set[str]) -> dict[str, Measurement]:
        found = {}
        if self._file is not None and self._file.exists():
            with self._file.open("rb") as lines:
                for line in lines:
                    try:
                        entry = json.loads(line)
                        if (point := entry.pop("point")) in wanted:
                            found[point] = Measurement(**entry)
                    except (ValueError, KeyError, TypeError, AttributeError):
                        continue  # torn by an interruption; that point runs again
        return found

    def record(self, measurements: dict[str, Measurement]) -> None:
        if self._file is None:
            return
        entries = ({"point": point} | asdict(each) for point, each in measurements.items())
        self._file.parent.mkdir(parents=True, exist_ok=True)
        with self._file.open("a", encoding="utf-8") as file:
            # The first newline ends any torn line before it.
            file.write("\n" + "".join(json.dumps(entry) + "\n" for entry in entries))
