"""Tensors, arrays, frames and paths as the library's sources."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from . import _core
from ._errors import Error

#: A tensor, an array, a sparse matrix, a DataFrame, a list of sequences, or a file or folder.
DataLike: TypeAlias = Any


def as_tensor(values: Any) -> torch.Tensor:
    """Shares the memory of a tensor or of an array, even of a read-only one."""
    if isinstance(values, torch.Tensor):
        return values if values.layout == torch.strided else values.to_dense()
    array = values.toarray() if hasattr(values, "toarray") else np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise Error(f"expected real numbers, got {array.dtype}; pass other tables as a DataFrame")
    is_usual = array.dtype.isnative and array.dtype.itemsize <= 8
    if not is_usual or (array.dtype.kind == "u" and array.dtype.itemsize > 1):
        array = array.astype(np.float64)
    elif any(stride < 0 or stride % array.itemsize for stride in array.strides):
        array = array.copy()
    return torch.from_numpy(array if array.flags.writeable else np.asarray(_Writable(array)))


class _Writable:
    """PyTorch has no read-only tensors, and warns of it. The library never writes to its data."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        self.__array_interface__ = {**array.__array_interface__, "data": (array.ctypes.data, False)}


def as_frame(data: Any) -> pd.DataFrame | None:
    """The data as pandas holds it, if it is a table of pandas or Polars, or an array with text."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, np.ndarray):
        has_text = data.ndim == 2 and data.dtype.kind in "OU"
        return pd.DataFrame(data).infer_objects() if has_text else None
    if hasattr(data, "get_columns"):
        return pd.DataFrame({column.name: column.to_numpy() for column in data.get_columns()})
    return None


def texts_of(values: Any) -> list[str]:
    """Each value as text, in which a gap is empty."""
    series = pd.Series(list(values), dtype=object)
    return ["" if gap else str(value) for value, gap in zip(series, series.isna(), strict=True)]


def _cells_of(column: pd.Series[Any]) -> torch.Tensor | list[str]:
    kind = column.dtype.kind
    if kind in "iuf" and isinstance(column.dtype, np.dtype):
        return as_tensor(column.to_numpy())
    if kind in "iuf":
        return as_tensor(column.to_numpy(dtype=np.float64, na_value=np.nan))
    if kind == "m":
        return _cells_of(column.dt.total_seconds())
    if kind == "M":
        times = column.dt.tz_convert(None) if column.dt.tz else column
        are_days = times.dt.normalize().equals(times)
        return texts_of(times.dt.strftime("%Y-%m-%d" if are_days else "%Y-%m-%d %H:%M:%S"))
    return texts_of(column)


def names_of(frame: pd.DataFrame) -> list[str]:
    """What the library calls the columns. Those of pandas' 0, 1, 2 have no names."""
    is_unnamed = frame.columns.equals(pd.RangeIndex(frame.shape[1]))
    return ["" if is_unnamed else str(name) for name in frame.columns]


def source_of(data: DataLike, *, as_cells: bool = False) -> _core.Source:
    """With ``as_cells``, an array is a table whose columns have types."""
    if isinstance(data, str | os.PathLike):
        os.stat(data)
        return Path(data)
    if isinstance(data, torch.Tensor):
        return as_tensor(data)
    if (frame := as_frame(data)) is not None:
        columns = [column for _, column in frame.items()]
        return list(zip(names_of(frame), map(_cells_of, columns), strict=True))
    is_list = isinstance(data, list | tuple) or getattr(data, "ndim", None) == 1
    if is_list and len(data) > 0 and all(isinstance(item, str) for item in data):
        return [str(item) for item in data]
    values = as_tensor(data)
    if as_cells and values.dim() == 2:
        unnamed: list[_core.Column] = [("", column) for column in values.unbind(1)]
        return unnamed
    return values


def with_categories(data: DataLike, reading: dict[str, Any]) -> dict[str, Any]:
    """The options of reading, in which each of pandas' categorical columns is a category."""
    frame = as_frame(data)
    if frame is None:
        return reading
    used = {reading.get("label_column"), reading.get("id_column"), *reading.get("ignore", ())}
    categories = {
        name or str(place + 1): "category"
        for place, (name, dtype) in enumerate(zip(names_of(frame), frame.dtypes, strict=True))
        if isinstance(dtype, pd.CategoricalDtype) and len(dtype.categories) > 2 and name not in used
    }
    return {**reading, "types": {**categories, **reading.get("types", {})}}
