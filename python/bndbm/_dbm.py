"""The deep Boltzmann machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, Unpack

import pandas as pd
import torch

from . import _core
from ._data import DataLike, as_frame, as_tensor, source_of, with_categories
from ._errors import Error, warn
from ._frames import filled_frame, new_frame
from ._module import Model, announced, drawing_from, repeatable
from ._options import DBMOptions, DBMTrainOptions, FilePath, ReadOptions, split
from ._progress import counting_rows

# The check of mixing runs so many chains, and is left out where it would be most of the work.
_CHAINS_OF_THE_MIXING_CHECK = 200


class DBM(Model):
    """A deep Boltzmann machine, by default a batch-normalized one.

    Its ``forward`` gives the top layer's values and builds no graph, so inside a larger network it
    is a fixed feature extractor. :class:`Classifier` is its differentiable form.

    Args:
        sizes: The units of each layer, the visible one first. Two sizes make an RBM. Without
            them, the first ``fit`` makes a model that suits its data, as the program does.
            Tables of categories and unscaled numbers, and sequences, need that.
        hidden: The hidden layers of such a model, or ``"auto"`` to choose them by trials.
        **options: See :class:`DBMOptions`.

    Example:
        >>> model = bndbm.DBM([784, 500, 100]).fit(images)
        >>> model(images).shape[1]
        100
    """

    _suits_its_data = False

    def __init__(
        self,
        sizes: Sequence[int] | None = None,
        *,
        hidden: Sequence[int] | Literal["auto"] | None = None,
        **options: Unpack[DBMOptions],
    ) -> None:
        super().__init__()
        if sizes is not None and hidden is not None:
            raise Error("give sizes or hidden, and not both")
        if isinstance(hidden, str | int) and hidden != "auto":
            raise Error(f"hidden: expected a list of sizes or 'auto', got {hidden!r}")
        self._hidden = hidden
        self._options = dict(options)
        self._suits_its_data = sizes is None
        if sizes is None:
            _core.check_dbm_options(self._options)
            self._wait_for_data()
        else:
            self._adopt(_core.new_dbm(list(sizes), self._options))

    @property
    def sizes(self) -> list[int]:
        """The units of each layer, the visible one first."""
        return self._model.sizes()

    def describe_columns(self) -> str:
        """A line for each typed column, with its name, its kind and its values."""
        return "\n".join(self._model.describe_columns())

    def fit(
        self, data: DataLike, *, valid: DataLike = None, **options: Unpack[DBMTrainOptions]
    ) -> Self:
        """Trains without labels, and keeps the state that held-out rows like best.

        A second call goes on from there. Ctrl-C stops it, and leaves the model as far as it got.
        The result is in :attr:`~Model.verdict`, and a poor one raises a warning.

        Args:
            data: Rows or pictures in [0, 1] or as bytes, in a tensor, an array or a sparse
                matrix; a DataFrame; a list of aligned sequences; or a file or a folder.
            valid: Held-out rows of your own. By default a twentieth of ``data`` is held out.
            **options: See :class:`DBMTrainOptions`.
        """
        reading, rest = split(options)
        is_open = self._suits_its_data and self._is_new()
        searches = is_open and isinstance(self._hidden, str)
        if "budget" in rest and not searches:
            raise Error("budget needs the first fit of a model with hidden='auto'")
        budget = rest.pop("budget", 1) if searches else None
        if is_open or (self._is_new() and not self._model.is_typed()):
            rows = self._meet(data, reading, rest)
        else:
            rows = announced(_core.read_training_data_for(self._model, self._source(data), reading))
        for_new_models = ("types", "ignore", "weights")
        later = {name: value for name, value in reading.items() if name not in for_new_models}
        held_out = None if valid is None else _core.Examples(self._read(valid, later))
        return self._train(_core.Examples(rows), rest, held_out, budget)

    def _meet(self, data: DataLike, reading: dict[str, Any], rest: dict[str, Any]) -> _core.Dataset:
        """Reads a model's first data, from which it learns how to read all other data."""
        suits = self._suits_its_data
        gaussian = self._options.get("gaussian") if suits else self._model.is_gaussian()
        if not gaussian and "scale" not in reading:
            reading = with_categories(data, reading)
        source = source_of(data, as_cells=bool(reading.get("types")))
        rows = announced(_core.read_training_data(source, reading | {"gaussian": gaussian}))
        if suits:
            if self._mirror:
                self._wait_for_data()
            hidden = [] if self._hidden is None or isinstance(self._hidden, str) else self._hidden
            phase = rest.get("negative_phase")
            with drawing_from(rest.get("generator")):
                self._adopt(_core.dbm_for(rows, list(hidden), phase, self._options))
        elif rows.is_typed():
            raise Error(
                "this data has categories, gaps or numbers outside [0, 1], so it settles the count "
                "of visible units; leave out the sizes, as in DBM() or DBM(hidden=[100])"
            )
        else:
            _core.remember(self._model, _core.Examples(rows))
        return rows

    def reconstruct(self, data: DataLike) -> torch.Tensor:
        """The probabilities of the visible units that the first hidden layer's values give."""
        return _core.reconstruct(self._model, self._units(data))

    def sample(
        self,
        count: int = 100,
        steps: int | None = None,
        *,
        given: Mapping[str, object] | None = None,
        generator: torch.Generator | None = None,
        progress: bool | None = None,
    ) -> Any:
        """Draws new rows: a tensor, or a DataFrame for typed columns, or a list of sequences.

        From 200 samples on, it also checks that the chains mix, and warns if they do not.

        Args:
            count: How many.
            steps: The Gibbs sweeps of each chain. The default is 2,000.
            given: What some columns hold in every sample, by their names or numbers from 1.
            generator: A CPU generator to draw from, in the place of PyTorch's own.
            progress: Whether to show a progress bar. By default long work does.
        """
        cells = {str(name): str(value) for name, value in (given or {}).items()}
        with counting_rows("sampling", progress) as show:
            drawn: Any = _core.samples(self._model, count, steps, cells, None, show, generator)
        if count >= _CHAINS_OF_THE_MIXING_CHECK:
            warn(filter(None, [_core.mixing_warning(self._model, steps, repeatable(None))]))
        is_table = isinstance(drawn, list) and isinstance(drawn[0], tuple)
        return new_frame(drawn) if is_table else drawn

    def complete(
        self,
        data: DataLike,
        *,
        out: FilePath | None = None,
        method: Literal["gibbs", "mean-field"] = "gibbs",
        steps: int | None = None,
        draws: int | None = None,
        generator: torch.Generator | None = None,
        progress: bool | None = None,
        **reading: Unpack[ReadOptions],
    ) -> Any:
        """A copy of the data, of its type and shape, with its gaps filled.

        A typed column gets its likeliest state or its mean number. Any other gets the probability
        that its unit is on. All given values stay as they are.

        Args:
            data: Rows with NaN, a DataFrame with gaps, sequences with X, or a file.
            out: Where to write the result if ``data`` is a file. It then returns None.
            method: ``"mean-field"`` is quicker, but settles on one way to fill a row.
            steps: The sweeps or passes.
            draws: Gives each row so many times, with its gaps drawn anew each time.
            generator: A CPU generator to draw from, in the place of PyTorch's own.
            progress: Whether to show a progress bar. By default long work does.
            **reading: See :class:`ReadOptions`.
        """
        source = self._source(data)
        if isinstance(source, Path) != (out is not None):
            raise Error("complete writes a file to `out`, and returns any other data")
        with counting_rows("filling", progress) as show:
            how = (dict(reading), _core.CompleteOptions(method, steps, draws, show), generator)
            if isinstance(source, Path):
                warn(_core.complete_file(self._model, source, Path(out or ""), *how).messages())
                return None
            filled, report = _core.complete(self._model, source, *how)
        warn(report.messages())
        return _in_the_form_of(data, filled, draws or 1)

    def score(
        self,
        data: DataLike,
        *,
        generator: torch.Generator | None = None,
        progress: bool | None = None,
        **reading: Unpack[ReadOptions],
    ) -> torch.Tensor:
        """Each row's log-probability, in nats: higher is likelier. Gaps are summed out.

        The scores share one estimate of log Z, which takes a few seconds. Unless you give a
        ``generator``, each call makes the same estimate, so that its scores can be compared.
        """
        rows = _core.Examples(self._read(data, reading))
        with counting_rows("scoring", progress) as show:
            return _core.scores(self._model, rows, show, repeatable(generator))

    def couplings(self, *, generator: torch.Generator | None = None) -> torch.Tensor:
        """How strongly each two columns or places are tied directly, as a symmetric matrix."""
        return _core.couplings(self._model, repeatable(generator))


def _in_the_form_of(data: DataLike, filled: Any, copies: int) -> Any:
    if isinstance(filled, torch.Tensor):
        return filled if isinstance(data, torch.Tensor) else filled.numpy()
    if isinstance(filled[0], str):
        return filled
    frame = as_frame(data)
    frame = pd.DataFrame(as_tensor(data).numpy()) if frame is None else frame
    result = filled_frame(frame, filled, copies)
    return result if hasattr(data, "columns") else result.to_numpy()
