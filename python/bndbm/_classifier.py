"""A Boltzmann machine as a differentiable network."""

import copy
import os
from collections.abc import Iterable, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self, Unpack

import torch

from . import _core
from ._conv import ConvDBM
from ._data import DataLike, as_frame, names_of, texts_of
from ._dbm import DBM
from ._errors import Error, warn
from ._module import Model, drawing_from
from ._options import FinetuneOptions, ReadOptions, split
from ._progress import counting_rows
from ._reports import FinetuneResult


class Classifier(Model):
    """A Boltzmann machine's inference as a differentiable network, with a linear layer on top.

    Its ``forward`` gives logits. Gradients reach all layers and the input, so it can sit inside
    your own network and train under ``torch.optim``. :meth:`fit` is a ready loop.

    Args:
        source: The machine whose weights it starts from. They are copied.
        classes: Their names, or their count. By default the first ``fit`` finds them.
    """

    #: How the last ``fit`` went.
    result: FinetuneResult | None = None
    _is_differentiable = True
    _is_untuned = False
    _frozen = 0
    # The source, until the classes are known. In a list, it is no submodule.
    _waiting: Sequence[Model] = ()

    def __init__(
        self, source: DBM | ConvDBM, classes: int | Iterable[object] | None = None
    ) -> None:
        super().__init__()
        if not isinstance(source, DBM | ConvDBM):
            raise TypeError(f"expected a DBM or a ConvDBM, got {type(source).__name__}")
        self._is_untuned = isinstance(source, DBM)
        if classes is None:
            self._waiting = [copy.deepcopy(source)]
            self._wait_for_data()
            self.to(next(source.parameters(), torch.zeros(())))
        else:
            names = range(classes) if isinstance(classes, int | Integral) else classes
            self._adopt(_core.new_classifier(source._model, _labels_in(names)))

    @property
    def classes(self) -> list[str]:
        """The name of each logit."""
        return self._model.classes()

    def fit(self, data: DataLike, labels: Any = None, **options: Unpack[FinetuneOptions]) -> Self:
        """Learns from labels, and keeps the epoch that held-out rows like best.

        Args:
            data: Anything that the machine's ``fit`` takes.
            labels: A number or a name for each row, or a file of them. A row whose label is None
                or NaN, or -100 in a tensor, is left out. By default the labels are the
                subfolders, or the ``label_column``.
            **options: See :class:`FinetuneOptions`.
        """
        reading, rest = split(options)
        reader = self if self._mirror else self._waiting[0]
        frame = as_frame(data)
        name = getattr(labels, "name", None)
        if reader._model.is_typed() and frame is not None and name in names_of(frame):
            # Otherwise a machine that was trained with this column would read the answer from it.
            reading.setdefault("label_column", name)
        rows = reader._read(data, reading)
        if labels is None or isinstance(labels, str | os.PathLike):
            names, report = _core.labels_for(rows, None if labels is None else Path(labels))
            warn(report.messages())
        else:
            names = _labels_in(labels)
        generator = rest.pop("generator", None)
        with drawing_from(generator):
            self._adopt(_core.classifier_for(reader._model, rows, names))
        if self._waiting:
            self._waiting = []
            self.freeze(self._frozen)
        rest.setdefault("reshape", self._is_untuned)
        with self._learning(rest) as (model, contact):
            found = FinetuneResult(**_core.finetune(model, rows, names, rest, contact, generator))
        self.result, self._is_untuned = found, False
        if found.unlabelled_rows:
            warn([f"{found.unlabelled_rows} rows have no label, and are left out"])
        if max(found.class_offsets) > 0:
            warn([_BALANCED])
        return self

    def predict_proba(
        self, data: DataLike, *, progress: bool | None = None, **reading: Unpack[ReadOptions]
    ) -> torch.Tensor:
        """The probability of each of :attr:`classes`, for a whole data set and with no graph."""
        rows = self._read(data, reading)
        with counting_rows("predicting", progress) as show:
            return _core.probabilities(self._model, rows, show)

    def predict(
        self, data: DataLike, *, progress: bool | None = None, **reading: Unpack[ReadOptions]
    ) -> list[str]:
        """The name of each row's likeliest class."""
        classes = self.classes
        best = self.predict_proba(data, progress=progress, **reading).argmax(1)
        return [classes[number] for number in best.tolist()]

    def freeze(self, count: int) -> Self:
        """Stops the lowest ``count`` hidden layers from learning, and lets the others learn."""
        self._frozen = count
        if self._mirror:
            model = self._model
            _core.freeze(model, count)
            self._adopt(model)
        return self

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """As for any module. Its metadata also keeps the passes, which ``fit`` may have changed."""
        state = super().state_dict(*args, **kwargs)
        if self._mirror and hasattr(state, "_metadata"):
            own = state._metadata.setdefault(kwargs.get("prefix", "")[:-1], {})
            own["mean_field_steps"] = _core.passes(self._mirror.model)
        return state

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        if self._mirror and not self._takes_pictures():
            model = self._model
            has_shortcuts = prefix + "shortcut.weight" in state
            _core.reshape(model, has_shortcuts, rest[0].get("mean_field_steps"))
            self._adopt(model)
        super()._load_from_state_dict(state, prefix, *rest)


_IGNORE_INDEX = -100
_BALANCED = (
    "the logits of rare classes are raised so that they are found, which overstates their "
    "probabilities; balance=False keeps them true"
)


def _labels_in(labels: Any) -> list[str]:
    if getattr(labels, "ndim", 1) != 1:
        raise Error(f"expected one label for each row, got the shape {tuple(labels.shape)}")
    if isinstance(labels, torch.Tensor):
        return texts_of(None if label == _IGNORE_INDEX else label for label in labels.tolist())
    return texts_of(labels)
