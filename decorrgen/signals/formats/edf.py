"""EDF and BDF. edfio works on whole files, so it is given a few records at a time."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Samples, to_codes
from decorrgen.signals.formats.table import Meaning, Query, Table
from decorrgen.signals.formats.target import Append, Target
from decorrgen.signals.signal import Chunks, chunk_length

# The header has one such part for the file, and one for each signal.
PART_BYTES = 256
HEADER_SIZE, RECORD_COUNT, SIGNAL_COUNT = slice(184, 192), slice(236, 244), slice(252, 256)
BYTES_BEFORE_RECORD_LENGTH = 216
FIELD_BYTES = 8
BDF_MARK = b"\xff"
BLOCK_BYTES = 1 << 20
# What the standard recommends at most.
USUAL_RECORD_BYTES = 61_440


@dataclass(frozen=True)
class _File:
    path: Path
    header: bytes
    bits: int
    record_bytes: int
    records: int

    def parse(self, records: bytes) -> Any:
        import edfio

        reader = edfio.read_bdf if self.bits == 24 else edfio.read_edf
        # It warns that these are fewer records than the header states.
        with warnings.catch_warnings(action="ignore"):
            return reader(self.header + records, header_encoding="latin-1")

    def blocks(self) -> Iterator[Any]:
        step = max(BLOCK_BYTES // self.record_bytes, 1)
        with self.path.open("rb") as file:
            file.seek(len(self.header))
            for first in range(0, self.records, step):
                yield self.parse(file.read(min(step, self.records - first) * self.record_bytes))


def read(query: Query) -> Table:
    path = query.path
    try:
        file = _open(path)
        edf = file.parse(b"")
        signals = edf.signals
        if not signals:
            raise InputError(f"{path} holds annotations and no signals")
        ranges = [(*each.digital_range, *each.physical_range) for each in signals]
    except InputError:
        raise
    except (ValueError, ArithmeticError, UnboundLocalError) as error:
        raise InputError(f"{path} has no valid EDF or BDF header: {error}") from None

    rate = mode(each.sampling_frequency for each in signals)
    not_channels = {}
    for column, signal in enumerate(signals):
        if signal.sampling_frequency != rate:
            not_channels[column] = f"is sampled at {signal.sampling_frequency:g} Hz, not {rate:g}"
        elif signal.label.strip().lower() == "status":
            not_channels[column] = "holds trigger bits"
    gaps = edf.reserved.startswith(("EDF+D", "BDF+D"))
    notes = (f"{path} may have gaps, and its records were joined",) if gaps else ()

    def reader_of(columns: Sequence[int]) -> Table:
        return _table(file, signals, columns, len({ranges[k] for k in columns}) == 1, notes)

    common = reader_of([k for k, each in enumerate(signals) if each.sampling_frequency == rate])
    return Table(
        str(path),
        common.samples,
        len(signals),
        common.chunks,
        Meaning.UNKNOWN,
        names=[each.label.strip() for each in signals],
        not_channels=not_channels,
        reader_of=reader_of,
    )


def _open(path: Path) -> _File:
    """Finds the records, and refuses a truncated file, which edfio would only shorten."""
    with path.open("rb") as file:
        header = file.read(PART_BYTES)
        if (signals := int(header[SIGNAL_COUNT])) < 1:
            raise InputError(f"{path} holds no signals")
        header += file.read(signals * PART_BYTES)
    if len(header) < (signals + 1) * PART_BYTES:
        raise InputError(f"{path} is truncated inside its header")
    if int(header[HEADER_SIZE]) != len(header):
        raise InputError(f"{path} has a damaged header: its size is not that of {signals} signals")
    bits = 24 if header.startswith(BDF_MARK) else 16
    lengths = np.frombuffer(
        header, f"S{FIELD_BYTES}", signals, PART_BYTES + signals * BYTES_BEFORE_RECORD_LENGTH
    )
    if min(map(int, lengths)) < 1:
        raise InputError(f"{path} has a signal with no samples")
    record_bytes = sum(map(int, lengths)) * bits // 8
    found, rest = divmod(path.stat().st_size - len(header), record_bytes)
    # A recorder writes -1 until it knows.
    stated = int(header[RECORD_COUNT])
    if found < stated or (stated <= 0 and rest):
        whole = f" of {stated:,}" if stated > 0 else ""
        raise InputError(f"{path} is truncated: it ends in record {found + 1:,}{whole}")
    if found > stated > 0:
        raise InputError(f"{path} holds {found:,} records, and its header states {stated:,}")
    return _File(path, header, bits, record_bytes, found)


def _table(
    file: _File, signals: Sequence[Any], columns: Sequence[int], alike: bool, notes: tuple[str, ...]
) -> Table:
    first, *others = chosen = [signals[column] for column in columns]
    for other in others:
        if other.sampling_frequency != first.sampling_frequency:
            raise InputError(
                f"{file.path}: {first.label} is sampled at {first.sampling_frequency:g} Hz and "
                f"{other.label} at {other.sampling_frequency:g}: pick columns of one rate"
            )
    units = sorted({each.physical_dimension.strip() or "no unit" for each in chosen})
    digital = alike and len(units) == 1
    if not digital:
        notes += (f"the calibrations in {file.path} differ: it was read in {', '.join(units)}",)

    def chunks() -> Chunks:
        step = chunk_length(len(columns))
        for edf in file.blocks():
            parts = edf.signals
            # It warns of a signal with no range, and then gives its digital values.
            with warnings.catch_warnings(action="ignore"):
                block = np.stack(
                    [parts[k].digital if digital else parts[k].data for k in columns], 1
                )
            yield from (block[k : k + step] for k in range(0, len(block), step))

    return Table(
        str(file.path),
        file.records * first.samples_per_data_record,
        len(columns),
        chunks,
        Meaning.UNKNOWN,
        sample_rate=first.sampling_frequency,
        bits=file.bits,
        notes=notes,
    )


@contextmanager
def write(draft: Path, target: Target) -> Iterator[Append]:
    word = 3 if target.suffix == ".bdf" else 2
    target.require_bits(8 * word)
    length = _record_length(target, word)
    waiting = np.empty((0, target.channels), "<i4")

    def append(samples: Samples) -> None:
        nonlocal waiting
        codes = np.concatenate([waiting, to_codes(samples, target.fmt)], dtype="<i4")
        ready, waiting = np.split(codes, [len(codes) - len(codes) % length])
        records = ready.reshape(-1, length, target.channels).transpose(0, 2, 1)
        file.write(records.ravel().view(np.uint8).reshape(-1, 4)[:, :word].tobytes())

    with draft.open("wb") as file:
        file.write(_header(target, length, word))
        yield append


def _record_length(target: Target, word: int) -> int:
    """Records are all alike, and their duration and number must each fit a field."""

    def fits(length: int) -> bool:
        duration = Decimal(length) / target.sample_rate
        fields = f"{duration:f}", str(length), str(target.samples // length)
        # edfio would write a shorter one with an exponent, which few programs read.
        return max(map(len, fields)) <= FIELD_BYTES and duration >= Decimal("0.0001")

    small = [k for k in range(1, math.isqrt(target.samples) + 1) if target.samples % k == 0]
    lengths = list(filter(fits, small + [target.samples // k for k in small]))
    target.require(
        bool(lengths),
        f"whole records, and {target.samples:,} samples at {target.sample_rate:,} Hz make none "
        "whose duration it can state",
    )
    usual = min(target.sample_rate, USUAL_RECORD_BYTES // (word * target.channels))
    return max((length for length in lengths if length <= usual), default=min(lengths))


def _header(target: Target, length: int, word: int) -> bytes:
    import edfio

    kinds: tuple[Any, Any, Any] = (
        (edfio.Bdf, edfio.BdfSignal, np.int32)
        if word == 3
        else (edfio.Edf, edfio.EdfSignal, np.int16)
    )
    file_type, signal_type, code_type = kinds
    # The range's 8 characters cannot state values exactly, so the unit is the last bit.
    signals = [
        signal_type.from_digital(
            np.zeros(length, code_type),
            target.sample_rate,
            label=f"y{channel}",
            physical_dimension=f"2^{-target.fmt.frac}",
        )
        for channel in range(target.channels)
    ]
    one_record = file_type(signals, data_record_duration=length / target.sample_rate).to_bytes()
    header = bytearray(one_record[: (target.channels + 1) * PART_BYTES])
    header[RECORD_COUNT] = str(target.samples // length).ljust(FIELD_BYTES).encode()
    return bytes(header)
