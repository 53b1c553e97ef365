"""WAV and FLAC. Their full scale is that of the input format."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import soundfile

from decorrgen.errors import InputError
from decorrgen.signals.formats import pcm
from decorrgen.signals.formats.table import Meaning, Query, Table
from decorrgen.signals.formats.target import Append, Target
from decorrgen.signals.signal import MAX_SAMPLES, Chunks

MAX_RIFF_DATA_BYTES = 2**32 - 2**12
UNKNOWN_SIZE = 0xFFFFFFFF
# SoX and arecord leave a size of about 2 GiB when they write to a pipe.
PIPE_SIZES = range(0x7FFF0000, 0x80000001)


def read(query: Query) -> Table:
    path, fmt = query.path, query.fmt
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        kind = path.suffix[1:].upper()
        raise InputError(f"{path} is not a readable {kind} file: {error.error_string}") from None
    opener: pcm.Opener = partial(soundfile.SoundFile, path)
    samples, notes = info.frames, []
    if (start := _start_of_stream(path)) is not None and info.subtype in pcm.BITS:
        samples = pcm.count_frames(path, path.stat().st_size - start, info.channels, info.subtype)
        opener = partial(_open_stream, path, start, info)
        notes.append(f"{path} does not state its length, and was read to its end")
    if samples > MAX_SAMPLES:
        raise InputError(f"{path} does not state its length: encode it to a file, not to a pipe")

    def chunks() -> Chunks:
        if info.subtype == "PCM_16" and fmt.bits == 16:
            # The usual case, and already the format's codes.
            return pcm.blocks(opener, path, samples, "int16")
        return (block * fmt.full_scale for block in pcm.blocks(opener, path, samples, "float64"))

    return Table(
        str(path),
        samples,
        info.channels,
        chunks,
        Meaning.VALUES if info.subtype in pcm.FLOAT_BITS else Meaning.PCM,
        sample_rate=info.samplerate,
        bits=pcm.INTEGER_BITS.get(info.subtype),
        notes=tuple(notes),
    )


def _start_of_stream(path: Path) -> int | None:
    """Where the samples start in a WAV that was written with no length. Refuses a truncated one.

    libsndfile shortens a truncated file in silence, and finds no samples where the size is 0.
    """
    length = path.stat().st_size
    with path.open("rb") as file:
        magic, whole_size = struct.unpack("<4sI4x", file.read(12))
        long_size = None
        while magic in (b"RIFF", b"RF64") and len(header := file.read(8)) == 8:
            (name, size), start = struct.unpack("<4sI", header), file.tell()
            if name == b"ds64":
                long_size = int.from_bytes(file.read(16)[8:], "little")
            if name == b"data":
                break
            file.seek(start + size + size % 2)
        else:
            return None
    if size == UNKNOWN_SIZE and long_size is not None:
        size = long_size
    cut = size > length - start
    unfinished = size == 0 and whole_size + 8 != length
    if unfinished or size == UNKNOWN_SIZE or (cut and size in PIPE_SIZES):
        return start
    if cut:
        raise InputError(
            f"{path} is truncated: it has {length - start:,} of the {size:,} bytes of samples "
            "that its header states"
        )
    return None


class _Tail(io.FileIO):
    """A file without its first bytes."""

    def __init__(self, path: Path, start: int) -> None:
        super().__init__(path)
        self._start = start
        self.seek(0)

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset + self._start * (whence == os.SEEK_SET), whence) - self._start

    def tell(self) -> int:
        return super().tell() - self._start


@contextmanager
def _open_stream(path: Path, start: int, info: Any) -> Iterator[Any]:
    with (
        _Tail(path, start) as file,
        pcm.open_raw(file, info.channels, info.subtype, "LITTLE") as raw,
    ):
        yield raw


def write_wav(draft: Path, target: Target) -> AbstractContextManager[Append]:
    word = max(target.fmt.bytes, 2)
    container = "RF64" if target.samples * target.channels * word > MAX_RIFF_DATA_BYTES else "WAV"
    return pcm.write(draft, target, container, 8 * word, target.fmt.bits)


def write_flac(draft: Path, target: Target) -> AbstractContextManager[Append]:
    rate = target.sample_rate
    target.require_bits(24)
    target.require(target.channels <= 8, f"8 channels, not {target.channels}")
    target.require(
        rate < 2**16 or (rate % 10 == 0 and rate // 10 < 2**16),
        f"rates to 65,535 Hz, or to 655,350 Hz in tens, not {rate:,}",
    )
    return pcm.write(draft, target, "FLAC", 8 * max(target.fmt.bytes, 2), target.fmt.bits)
