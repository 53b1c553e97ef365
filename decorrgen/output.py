"""Output files that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decorrgen.errors import InputError


def nearest_folder(path: Path) -> Path:
    """The closest existing folder above `path`. Refuses a path that cannot become a file."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} exists and is not a file")
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} exists and is not a folder")
    return nearest


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` if the block succeeds."""
    with tempfile.TemporaryDirectory(dir=nearest_folder(path), prefix=".decorrgen-") as scratch:
        draft = Path(scratch) / path.name
        yield draft
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def refuse_to_replace(output: Path, *inputs: object) -> None:
    for given in inputs:
        given = getattr(given, "source", given)  # a recording with options
        if isinstance(given, str | os.PathLike) and output.exists() and output.samefile(given):
            raise InputError(f"{output} is also an input, and would be lost: choose another output")
