"""Which visible units an estimator gives its data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ._errors import Error, warn

Table = NDArray[Any] | pd.DataFrame

KINDS = ("auto", "bernoulli", "gaussian", "presence", "typed")

# Bernoulli units learn from draws of grey values. That noise averages out only over many columns.
_FEWEST_PIXELS = 100
# Counts of words have more zeros than this, and drawings fewer.
_SPARSE_SHARE = 0.85
# As for the library, whole numbers up to 255 are pixels if some reach this.
_LEAST_BRIGHTEST = 128

_ONLY_PRESENCE = (
    "the data is mostly 0, so the model sees only which values are not; pass visible='presence' to "
    "say that this is wanted, or visible='gaussian' to keep their sizes"
)


def holds_numbers(frame: pd.DataFrame, given: object) -> bool:
    """An array of objects is meant to, unless it has text."""
    if isinstance(given, np.ndarray):
        return not any(isinstance(cell, str) for cell in given.flat)
    return all(dtype.kind in "iuf" for dtype in frame.dtypes)


def _scale_of_pixels(values: NDArray[Any]) -> float | None:
    """What brings the values into [0, 1], if they are there already or are bytes."""
    least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    if least < 0 or most > 255:
        return None
    if most <= 1 + 1e-6:
        return 1
    return 255 if most >= _LEAST_BRIGHTEST and not np.any(values % 1 > 0) else None


def _kind_for(data: Table, fills_gaps: bool) -> str:
    """docs/scikit-learn.md gives the reasons for these rules."""
    if isinstance(data, pd.DataFrame):
        return "typed"
    is_wide = data.shape[1] >= _FEWEST_PIXELS
    if fills_gaps and not is_wide:
        return "typed"
    is_flag = np.all((data == 0) | (data == 1) | np.isnan(data), axis=0)
    if is_flag.all():
        return "bernoulli"
    is_sparse = np.mean(data == 0, where=~is_flag) >= _SPARSE_SHARE
    if is_wide and is_sparse and not fills_gaps and not np.any(data < 0):
        return "presence"
    if is_flag.mean() >= 0.5:
        return "typed"
    return "bernoulli" if is_wide and _scale_of_pixels(data) is not None else "gaussian"


@dataclass(frozen=True)
class Visible:
    kind: str
    scale: float | None
    names: list[str] | None

    @classmethod
    def suiting(cls, data: Table, names: Any, asked: str, fills_gaps: bool) -> Self:
        if asked not in KINDS:
            raise Error(f"visible: expected one of {', '.join(KINDS)}, got {asked!r}")
        kind = _kind_for(data, fills_gaps) if asked == "auto" else asked
        if kind == "presence" and fills_gaps:
            raise Error("visible='presence' cannot fill gaps, since it forgets the values")
        if kind == "presence" and asked == "auto":
            warn([_ONLY_PRESENCE])
        scale = _scale_of_pixels(_numbers(data)) if kind == "bernoulli" else 1
        if scale is None:
            raise Error("visible='bernoulli' takes values in [0, 1], or the bytes of pixels")
        return cls(kind, None if kind == "typed" else scale, None if names is None else list(names))

    def prepared(self, data: Table) -> Table:
        """The data as the machine reads it. scikit-learn has matched its columns by their order."""
        if self.kind == "typed":
            frame = pd.DataFrame(data)
            return frame.set_axis(self.names or range(frame.shape[1]), axis=1)
        values = _numbers(data)
        if self.kind == "presence":
            return np.asarray(np.abs(np.sign(values)), dtype=np.float32)
        most = self.scale or 1
        if self.kind == "bernoulli" and (np.any(values < 0) or np.any(values > most)):
            # A scaler that was fitted on other rows lets that happen.
            if np.any((values < -1e-6) | (values > most + 1e-6)):
                warn([f"values outside [0, {most}], the range of training, are clipped to it"])
            return values.clip(0, most)
        return values

    def types(self, data: Table) -> dict[str, str]:
        """Every column of numbers is one, even if it looks like ids or pixels."""
        if not isinstance(data, pd.DataFrame):
            return {}
        return {
            str(place + 1) if self.names is None else self.names[place]: (
                "binary" if column.nunique() == 2 else "number"
            )
            for place, (_, column) in enumerate(data.items())
            if column.dtype.kind in "iuf"
        }


def _numbers(data: Table) -> NDArray[Any]:
    if isinstance(data, np.ndarray):
        return data
    if any(dtype.kind not in "biuf" for dtype in data.dtypes):
        raise Error("only a model whose visible units are 'typed' takes other cells than numbers")
    return data.to_numpy(dtype=np.float64, na_value=np.nan)
