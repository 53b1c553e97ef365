"""MATLAB's .mat up to version 7, which SciPy reads and writes whole."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decorrgen.errors import InputError
from decorrgen.fixedpoint import Samples, to_values
from decorrgen.signals.formats.arrays import pick_variable, table_of
from decorrgen.signals.formats.table import Meaning, Query, Table
from decorrgen.signals.formats.target import Append, Target
from decorrgen.spec.tables import MAX_CHANNELS

MAX_VALUES = 1 << 27
MAX_FILE_BYTES = 8 * MAX_VALUES + (1 << 20)


def read(query: Query) -> Table:
    arrays = dict(_numeric(_load(query.path)))

    def load(variable: str) -> Table:
        array, name = arrays[variable], f"{variable} in {query.path}"
        # MATLAB has no custom for which way a recording lies.
        rows, columns = array.shape[0], array.shape[-1]
        sideways = columns > rows and (columns > MAX_CHANNELS or rows == query.channels)
        table = table_of(array.T if sideways else array, name)
        notes = (f"each row of {name} was taken as a channel",) if sideways else ()
        return replace(table, meaning=Meaning.UNKNOWN, notes=notes)

    return pick_variable(query, {name: array.shape for name, array in arrays.items()}, load)


def _load(path: Path) -> Mapping[str, Any]:
    from scipy.io import loadmat

    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than 1 GiB, the limit for .mat: give .npy or .wav")
    try:
        # SciPy warns of objects that it cannot read, which are not samples anyway.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            return dict(loadmat(file, simplify_cells=True))
    except NotImplementedError:
        raise InputError(f"{path} is a version 7.3 .mat file: save it with -v7") from None
    except Exception as error:  # a damaged file raises many kinds
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is truncated or is not a .mat file: {cause}") from None


def _numeric(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """A struct's fields get dotted names."""
    for name, value in fields.items():
        if isinstance(value, Mapping):
            yield from _numeric(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | int | float) and not name.startswith("__"):
            array = np.atleast_1d(value)
            if array.dtype.kind in "iufc":
                yield prefix + name, array


@contextmanager
def write(draft: Path, target: Target) -> Iterator[Append]:
    from scipy.io import savemat

    size = target.samples * target.channels
    target.require(size <= MAX_VALUES, f"{MAX_VALUES:,} values, not {size:,}")
    y, filled = np.empty((target.samples, target.channels), order="F"), 0

    def append(samples: Samples) -> None:
        nonlocal filled
        y[filled : filled + len(samples)] = to_values(samples, target.fmt)
        filled += len(samples)

    yield append
    with draft.open("wb") as file:
        savemat(file, {"y": y, "fs": float(target.sample_rate)})
