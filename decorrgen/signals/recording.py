"""Recordings in WAV and .npy files, read and written a chunk at a time."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import soundfile
from numpy.typing import NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Format, Samples, to_codes, to_values
from decorrgen.fixedpoint.convert import as_array
from decorrgen.output import replacing
from decorrgen.signals.signal import Chunks, Signal, chunk_length, from_array

SignalSource: TypeAlias = str | os.PathLike[str] | Samples

SUFFIXES = (".wav", ".npy")
MAX_RIFF_DATA_BYTES = 2**32 - 2**12


def open_recording(source: SignalSource, channels: int, fmt: Format) -> Signal:
    """A file or an array as the input of a core. A WAV's full scale is that of `fmt`."""
    if not isinstance(source, str | os.PathLike):
        return _open_array(as_array(source), "the input", channels)
    path = Path(source)
    if not path.is_file():
        raise InputError(f"cannot read {path}: no such file")
    if check_suffix(path) == ".wav":
        return _open_wav(path, channels, fmt)
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{path} is not a whole .npy file of numbers: {error}") from None
    return _open_array(as_array(array), str(path), channels)


def holds_codes(source: SignalSource) -> bool:
    """Whether a recording that opens is integers, which mean something in one format only."""
    if not isinstance(source, str | os.PathLike):
        return as_array(source).dtype.kind != "f"
    return check_suffix(Path(source)) == ".npy" and holds_codes(np.load(source, mmap_mode="r"))


def check_suffix(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in SUFFIXES:
        raise InputError(f"{path}: a recording must be a {' or '.join(SUFFIXES)} file")
    return suffix


def _open_array(array: NDArray[Any], name: str, channels: int) -> Signal:
    if array.ndim == 1:
        array = array[:, np.newaxis]
    if array.ndim != 2:
        raise InputError(f"{name} has shape {list(array.shape)}, not [samples, channels]")
    _check_shape(name, len(array), array.shape[1], channels)
    return _finite(from_array(array), name)


def _open_wav(path: Path, channels: int, fmt: Format) -> Signal:
    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} is not a readable WAV file: {error.error_string}") from None
    _check_shape(str(path), info.frames, info.channels, channels)

    def chunks() -> Chunks:
        step = chunk_length(channels)
        if info.subtype == "PCM_16" and fmt.bits == 16:
            # The usual case, and already the format's codes.
            yield from soundfile.blocks(path, step, dtype="int16", always_2d=True)
        else:
            yield from (
                block * fmt.full_scale for block in soundfile.blocks(path, step, always_2d=True)
            )

    return _finite(Signal(info.frames, chunks, info.samplerate), str(path))


def _check_shape(name: str, samples: int, found: int, channels: int) -> None:
    if samples == 0:
        raise InputError(f"{name} holds no samples")
    if found != channels:
        hint = "; arrays are [samples, channels], so transpose it" if samples == channels else ""
        raise InputError(f"{name} has {found} channels, and the spec has {channels}{hint}")


def _finite(signal: Signal, name: str) -> Signal:
    def chunks() -> Chunks:
        first = 0
        for chunk in signal.chunks():
            if chunk.dtype.kind == "f" and not np.isfinite(chunk).all():
                sample, channel = np.argwhere(~np.isfinite(chunk))[0]
                place = f"sample {first + sample}, channel {channel}"
                raise InputError(f"{name} holds {chunk[sample, channel]} at {place}")
            yield chunk
            first += len(chunk)

    return replace(signal, chunks=chunks)


@contextmanager
def recording_writer(
    path: Path, shape: tuple[int, int], fmt: Format, sample_rate: int
) -> Iterator[Callable[[Samples], object]]:
    """Yield a function that appends samples: to .npy as float64, to WAV as left-aligned codes."""
    suffix = check_suffix(path)
    with replacing(path) as draft:
        if suffix == ".npy":
            with draft.open("wb") as file:
                header = {"descr": "<f8", "fortran_order": False, "shape": shape}
                np.lib.format.write_array_header_1_0(file, header)
                yield lambda y: file.write(np.ascontiguousarray(to_values(y, fmt), "<f8").data)
            return
        depth = 8 * max(fmt.bytes, 2)
        container = "RF64" if shape[0] * shape[1] * depth // 8 > MAX_RIFF_DATA_BYTES else "WAV"
        with soundfile.SoundFile(
            draft, "w", sample_rate, shape[1], f"PCM_{depth}", format=container
        ) as wav:
            yield lambda y: wav.write(to_codes(y, fmt).astype(np.int32) << (32 - fmt.bits))
