"""Interleaved samples through libsndfile, for sound files and raw ones alike."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from decorrgen.errors import InputError
from decorrgen.fixedpoint import to_codes
from decorrgen.signals.formats.target import Append, Target
from decorrgen.signals.signal import Chunks, chunk_length

INTEGER_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
FLOAT_BITS = {"FLOAT": 32, "DOUBLE": 64}
BITS = INTEGER_BITS | FLOAT_BITS

Opener = Callable[[], AbstractContextManager[Any]]


def open_raw(file: object, channels: int, subtype: str, endian: str) -> Any:
    return soundfile.SoundFile(file, "r", 1, channels, subtype, endian, "RAW")


def count_frames(path: Path, size: int, channels: int, subtype: str) -> int:
    frame = channels * BITS[subtype] // 8
    if size % frame:
        raise InputError(
            f"{path} is truncated, or is not {channels} channels of {BITS[subtype]} bits: "
            f"{size % frame} bytes are left after {size // frame:,} samples"
        )
    return size // frame


def blocks(opener: Opener, path: Path, samples: int, dtype: str) -> Chunks:
    done = 0
    try:
        with opener() as sound:
            while done < samples:
                count = min(chunk_length(sound.channels), samples - done)
                if not len(block := sound.read(count, dtype, always_2d=True)):
                    break
                yield block
                done += len(block)
    except soundfile.LibsndfileError:
        pass  # its messages name neither the place nor the cause
    if done < samples:
        raise InputError(
            f"{path} is truncated or damaged: reading failed after {done:,} of {samples:,} samples"
        )


@contextmanager
def write(draft: Path, target: Target, container: str, depth: int, bits: int) -> Iterator[Append]:
    """Codes go into words of `depth` bits, aligned as if they had `bits`."""
    endian = "LITTLE" if container == "RAW" else "FILE"
    with soundfile.SoundFile(
        draft, "w", target.sample_rate, target.channels, f"PCM_{depth}", endian, container
    ) as sound:
        word, zeros = (np.int16, 16 - bits) if depth == 16 else (np.int32, 32 - bits)
        yield lambda y: sound.write(np.left_shift(to_codes(y, target.fmt).astype(word), zeros))
