"""What goes into a simulation and what comes out of it, as bytes.

Every simulator writes the same transcript: fixed-size records, each a payload and a tag.
"""

from enum import IntEnum
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decorrgen.fixedpoint import Codes, Format
from decorrgen.spec import Datapath
from decorrgen.spec.layout import ceil_div


class Kind(IntEnum):
    """A record's meaning. The payload of a SAMPLE is m_axis_tdata; of a WEIGHT, a 64-bit code."""

    SAMPLE = 1
    WEIGHT = 2
    RESET = 3
    UNKNOWN = 4
    UNSTEADY = 5
    NOT_READY = 6
    WRONG_LATENCY = 7
    STRAY_STATUS = 8


_FAULTS: dict[Kind | None, str] = {
    Kind.SAMPLE: "an output with no input",
    Kind.UNKNOWN: "an output or a weight is X or Z",
    Kind.UNSTEADY: "the output changed while it waited for m_axis_tready",
    Kind.NOT_READY: "s_axis_tready is low although the sink is ready",
    Kind.WRONG_LATENCY: "the first output did not come at the stated latency",
    Kind.STRAY_STATUS: "a status pin is high without m_axis_tvalid",
}


def payload_bytes(path: Datapath) -> int:
    """Whole 32-bit words, as Verilog's %u writes them, with room for a weight."""
    return max(ceil_div(path.channels * path.output.bytes, 4) * 4, 8)


def record_type(path: Datapath) -> np.dtype[np.void]:
    fields = [
        ("payload", "u1", (payload_bytes(path),)),
        ("status", "u1"),
        ("kind", "u1"),
        ("spare", "u2"),
    ]
    return np.dtype(fields)


def encode(path: Datapath, kind: Kind, payload: int, status: int) -> bytes:
    return payload.to_bytes(payload_bytes(path), "little") + bytes([status, kind, 0, 0])


def pack(codes: Codes, fmt: Format, random: np.random.Generator) -> NDArray[np.uint8]:
    """s_axis_tdata for each sample, low byte first. The padding is noise, which must be ignored."""
    words = codes.astype("<u4")
    if fmt.bits % 8:
        words ^= random.integers(0, 256, codes.shape, np.uint32) << np.uint32(fmt.bits)
    lanes = np.ascontiguousarray(words).view(np.uint8).reshape(*codes.shape, 4)
    return lanes[..., : fmt.bytes].reshape(len(codes), -1)


def unpack(payload: NDArray[np.uint8], channels: int, fmt: Format) -> Codes:
    """Whole lanes, padding included, so that a wrong sign extension is a wrong value."""
    lanes = payload[:, : channels * fmt.bytes]
    if fmt.bytes != 3:
        return lanes.view(f"<i{fmt.bytes}").astype(np.int32)
    words = np.zeros((len(payload), channels, 4), np.uint8)
    words[..., 1:] = lanes.reshape(len(payload), channels, 3)
    codes: Codes = words.view("<i4")[..., 0] >> 8
    return codes


class Transcript:
    """Reads records in order, a run of one kind at a time."""

    def __init__(self, file: Path, path: Datapath) -> None:
        self._file, self._path, self._type = file, path, record_type(path)
        self._position = 0

    def _peek(self, count: int) -> NDArray[Any]:
        offset = self._position * self._type.itemsize
        return np.fromfile(self._file, self._type, count, offset=offset)

    def _take(self, kind: Kind, count: int) -> NDArray[Any]:
        records = self._peek(count)
        if len(others := np.flatnonzero(records["kind"] != kind)):
            records = records[: others[0]]
        self._position += len(records)
        return records

    def next_kind(self) -> Kind | None:
        return Kind(records["kind"][0]) if len(records := self._peek(1)) else None

    def fault(self) -> str:
        """What is wrong, given that the next record is not the one expected."""
        return _FAULTS.get(self.next_kind(), "the output stops")

    def reset(self) -> bool:
        return len(self._take(Kind.RESET, 1)) == 1

    def samples(self, count: int) -> tuple[Codes, NDArray[np.uint8]]:
        """Output codes and status: fewer than `count` if something else comes first."""
        records = self._take(Kind.SAMPLE, count)
        return unpack(records["payload"], self._path.channels, self._path.output), records["status"]

    def weights(self) -> NDArray[np.int64]:
        """The upper triangle by rows: fewer if something else comes first."""
        payload = self._take(Kind.WEIGHT, self._path.weight_count)["payload"]
        return np.ascontiguousarray(payload[:, :8]).view("<i8")[:, 0]
