"""CSV, and text with other separators."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from decorrgen.errors import InputError
from decorrgen.fixedpoint import to_values
from decorrgen.reading.table import NotTextError, TextTable, write_rows
from decorrgen.signals.formats.arrays import Scratch, mapped_table
from decorrgen.signals.formats.table import Meaning, Query, Table
from decorrgen.signals.formats.target import Append, Target


def read(query: Query) -> Table:
    path = query.path
    with path.open("rb") as start:
        # UTF-8, -16 or -32, with or without a byte-order mark.
        encoding = json.detect_encoding(start.read(4))
    # Parsed once, because every command makes several passes.
    scratch, samples = Scratch(), 0
    try:
        # Numbers are ASCII, so a legacy code page can spoil only a name.
        with path.open(encoding=encoding, errors="replace") as file:
            text = TextTable(file)
            layout, width = text.layout, text.layout.width
            # A separator at the end of each line makes no column.
            while width - 1 in layout.wordy and not any(layout.names[width - 1 : width]):
                width -= 1
            for block in text.blocks():
                scratch.file.write(block[:, :width].tobytes())
                samples += len(block)
    except InputError as error:
        may_be_raw = isinstance(error, NotTextError) and path.suffix.lower() == ".dat"
        hint = "; for raw samples give --dtype" if may_be_raw else ""
        raise InputError(f"{path}: {error}{hint}") from None
    scratch.file.flush()

    wordy = [column for column in sorted(layout.wordy) if column < width]
    notes = []
    if layout.ignored:
        first, last = layout.ignored[0], layout.ignored[-1]
        lines = f"line {first}" if first == last else f"lines {first} to {last}"
        notes.append(f"the text on {lines} of {path} was skipped")
    if any(name.isdigit() for name in layout.names):
        notes.append(f"the line above the numbers in {path} was taken as a header, not a sample")
    return replace(
        mapped_table(scratch, str(path), (samples, width), np.dtype(np.float64)),
        meaning=Meaning.UNKNOWN,
        names=layout.names[:width],
        notes=tuple(notes),
        not_channels=dict.fromkeys(wordy, "does not hold numbers"),
        faults=text.faults | {column: f"column {column} does not hold numbers" for column in wordy},
    )


@contextmanager
def write(draft: Path, target: Target) -> Iterator[Append]:
    with draft.open("wb") as file:
        yield lambda y: write_rows(file, to_values(y, target.fmt), target.suffix)
