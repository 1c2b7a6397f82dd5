"""The library's tables as DataFrames."""

from __future__ import annotations

import contextlib
import numbers
from typing import Any

import numpy as np
import pandas as pd
import torch

from . import _core

_TRUTHS = {"True": True, "False": False}


def _new_column(cells: torch.Tensor | list[str]) -> Any:
    if isinstance(cells, torch.Tensor):
        is_whole = cells.equal(cells.round()) and cells.abs().max() < 2**53
        return (cells.long() if is_whole else cells).numpy()
    return [_TRUTHS[cell] for cell in cells] if set(cells) <= set(_TRUTHS) else cells


def new_frame(columns: list[_core.Column]) -> pd.DataFrame:
    return pd.DataFrame(
        {name or place: _new_column(cells) for place, (name, cells) in enumerate(columns)}
    )


def _like(column: pd.Series[Any], guesses: list[Any]) -> list[Any]:
    """The library's numbers or texts as values of the kind that the column holds."""
    dtype = column.dtype
    if dtype.kind == "m":
        return list(pd.to_timedelta(guesses, unit="s"))
    if dtype.kind == "M":
        zone = column.dt.tz
        times = pd.to_datetime(guesses, utc=True, dayfirst="." in guesses[0])
        return list(times.tz_convert(zone))
    if not isinstance(guesses[0], str):
        return guesses
    known = dtype.categories if isinstance(dtype, pd.CategoricalDtype) else column.dropna().unique()
    if dtype.kind == "b" or (len(known) and all(isinstance(one, bool | np.bool_) for one in known)):
        return [guess.lower() in ("true", "t", "yes", "y", "1") for guess in guesses]
    by_text = {str(value): value for value in known}
    if len(known) and all(isinstance(value, numbers.Real) for value in known):
        with contextlib.suppress(ValueError):
            return [by_text.get(guess, pd.to_numeric(guess)) for guess in guesses]
    return [by_text.get(guess, guess) for guess in guesses]


def _filled_column(column: pd.Series[Any], cells: torch.Tensor | list[str]) -> pd.Series[Any]:
    values = column.to_numpy(dtype=object, copy=True)
    is_gap = np.where(column.isna(), "", values) == ""
    found = np.asarray(cells.tolist() if isinstance(cells, torch.Tensor) else cells, dtype=object)
    places = np.flatnonzero(is_gap & pd.notna(found) & (found != ""))
    if len(places) == 0:
        return column
    values[places] = guesses = _like(column, list(found[places]))
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        added = [guess for guess in dict.fromkeys(guesses) if guess not in dtype.categories]
        dtype = column.cat.add_categories(added).dtype
    filled = pd.Series(values, index=column.index, dtype=object)
    if dtype.kind in "iuf" and isinstance(guesses[0], str):
        return filled.infer_objects()
    is_cut = dtype.kind in "iu" and any(guess != round(guess) for guess in guesses)
    return filled.astype("Float64" if is_cut else dtype)


def filled_frame(frame: pd.DataFrame, columns: list[_core.Column], copies: int) -> pd.DataFrame:
    """A copy of the frame, with its index and dtypes, whose gaps hold the cells of ``columns``."""
    filled = frame.iloc[np.repeat(np.arange(len(frame)), copies)].copy()
    for place, (_, cells) in enumerate(columns):
        filled.isetitem(place, _filled_column(filled.iloc[:, place], cells).array)
    return filled
