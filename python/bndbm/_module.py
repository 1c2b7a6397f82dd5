"""What all models share."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self, Unpack

import torch
from torch import nn

from . import _core
from ._data import DataLike, as_tensor, source_of
from ._errors import Error, reworded, warn
from ._export import EXPORTED, export
from ._mirror import Mirror
from ._options import FilePath, ReadOptions
from ._progress import counting_rows, following_a_run
from ._reports import Verdict

_OWN_GENERATOR = threading.Lock()


class Model(nn.Module):
    """The base of all models: a ``torch.nn.Module`` whose tensors are those of a C++ module.

    Models move with ``to``, give and take a ``state_dict``, and can be pickled and copied. Their
    methods do not copy the tensors and arrays that they are given, and release the GIL.
    """

    #: How the last ``fit`` of a :class:`DBM` or of a directed network went.
    verdict: Verdict | None = None
    _mirror: Mirror | None = None
    _is_differentiable = False

    def forward(self, rows: DataLike) -> torch.Tensor:
        """The features of each row, or a classifier's logits.

        A floating-point tensor is taken as the values of the model's units, as in C++ and in a
        saved file. Any other data goes through :meth:`encode` first.
        """
        is_traced = torch.compiler.is_exporting() or torch.jit.is_tracing()  # type: ignore[attr-defined]
        if is_traced and self._mirror is not None:
            return self._by_saved_methods(rows, is_traced=True)
        # Gradients must reach tensors that stand in for ours, as those of torch.func do.
        if self._is_differentiable and self._mirror and not self._mirror.is_whole(self):
            return self._by_saved_methods(self._units(rows), is_traced=False)
        return _core.forward(self._model, self._units(rows))

    def features(
        self,
        data: DataLike,
        layer: int | str | None = None,
        *,
        narrow: bool = False,
        progress: bool | None = None,
        **reading: Unpack[ReadOptions],
    ) -> torch.Tensor:
        """The values of a hidden layer for each row or picture of a whole data set.

        Args:
            data: Anything that ``fit`` takes. It is read as the training data was.
            layer: ``"top"``, ``"all"`` side by side, or a number from 1 beside the data. The
                default is ``"top"``, or ``"all"`` for a convolutional model.
            narrow: Lets a :class:`DBM` use integer products on a CPU. They are quicker, and within
                0.01 of the exact values.
            progress: Whether to show a progress bar. By default long work does.
        """
        inputs = self._read(data, reading)
        with counting_rows("features", progress) as show:
            chosen = None if layer is None else str(layer)
            return _core.features(self._model, inputs, chosen, narrow, show)

    def encode(self, data: DataLike, **reading: Unpack[ReadOptions]) -> torch.Tensor:
        """The data as ``forward`` takes it.

        It is in the model's order and scale, with typed columns one-hot and NaN in their gaps.
        """
        if self._takes_pictures():
            if isinstance(data, str | os.PathLike):
                raise Error("files may differ in size, so give them to features or predict")
            return as_tensor(data)
        return self._read(data, reading).rows()

    def save(self, path: FilePath) -> None:
        """Writes the model for :func:`load`, for C++ and for the program.

        A ``.pt`` file is TorchScript that runs without this library. A ``.safetensors`` file holds
        no code.
        """
        if Path(path).suffix.lower() in EXPORTED:
            raise Error(f"{path} is a name for export; save writes .pt or .safetensors")
        self._model.save(Path(path))

    def export(self, path: FilePath, example: torch.Tensor | None = None) -> None:
        """Writes ``forward`` as a graph that takes any number of rows, and needs no bndbm to run.

        Args:
            path: A ``.pt2`` file for ``torch.export.load``, or an ``.onnx`` file.
            example: A batch whose dtype and shape the graph is to take. By default it takes
                rows of the model's dtype, or square pictures of the model's size.
        """
        shape = self._model.input_shape()
        like = next(self.parameters()).new_zeros([1, *shape]) if example is None else example
        export(self, like, Path(path))

    def train(self, mode: bool = True) -> Self:
        if self._mirror:
            self._mirror.model.train(mode)
        return super().train(mode)

    def extra_repr(self) -> str:
        if not self._mirror:
            return "not yet fitted"
        return self._mirror.model.summary().partition("(")[2].removesuffix(")")

    @property
    def _model(self) -> _core.Model:
        if not self._mirror:
            raise Error("this model takes its sizes from its data, so call fit first")
        return self._mirror.model_with_tensors_of(self)

    def _takes_pictures(self) -> bool:
        return len(self._model.input_shape()) > 1

    def _units(self, data: DataLike) -> torch.Tensor:
        is_ready = isinstance(data, torch.Tensor) and data.is_floating_point()
        return as_tensor(data) if is_ready else self.encode(data)

    def _by_saved_methods(self, rows: torch.Tensor, *, is_traced: bool) -> torch.Tensor:
        assert self._mirror is not None
        result: torch.Tensor = self._mirror.methods(self, is_traced).forward(rows)
        return result

    def _adopt(self, model: _core.Model) -> None:
        model.train(self.training)
        self._mirror = Mirror(model, self)
        if (like := self._buffers.pop("_like", None)) is not None:
            self.to(like)

    def _wait_for_data(self) -> None:
        """Until then, this buffer remembers the dtype and the device."""
        like = next(self.parameters(), torch.zeros(())).new_zeros(())
        self.register_buffer("_like", like, persistent=False)

    @classmethod
    def _of(cls, model: _core.Model) -> Self:
        module = cls.__new__(cls)
        Model.__init__(module)
        module._adopt(model)
        return module.eval()

    def _is_new(self) -> bool:
        return not self._mirror or not self.get_buffer("initialized").item()

    def _source(self, data: DataLike) -> _core.Source:
        return source_of(data, as_cells=self._model.is_typed())

    def _read(self, data: DataLike, reading: Mapping[str, Any]) -> _core.Dataset:
        return announced(_core.read_inputs(self._model, self._source(data), dict(reading)))

    @contextmanager
    def _learning(self, options: dict[str, Any]) -> Iterator[tuple[_core.Model, _core.Contact]]:
        """However a run ends, the module then shows the tensors that it has left."""
        model = self._model
        try:
            with following_a_run(options) as contact:
                yield model, contact
        finally:
            self._adopt(model)
            self.eval()

    def _train(
        self,
        data: _core.Examples,
        options: dict[str, Any],
        valid: _core.Examples | None = None,
        budget: float | None = None,
    ) -> Self:
        generator = options.pop("generator", None)

        def make(build: Callable[[], None]) -> None:
            with drawing_from(generator):
                build()

        with self._learning(options) as (model, contact):
            found = _core.train(model, data, valid, budget, make, options, contact, generator)
        if found:
            found["advice"] = list(map(reworded, found["advice"]))
            self.verdict = Verdict(**found)
            warn(self.verdict.advice)
        return self

    def _apply(self, fn: Callable[[torch.Tensor], torch.Tensor], recurse: bool = True) -> Self:
        super()._apply(fn, recurse)
        if self._mirror:
            self._mirror.follow_buffers(self)
        return self

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        if not self._mirror:
            raise Error("a state_dict has no sizes; give them to the model, or use bndbm.load")
        # The paper recipe keeps a row of statistics for each pass that it has seen.
        for name, own in self.named_buffers():
            given = state.get(prefix + name)
            if ".running_" in name and given is not None and own.dim() == given.dim() == 2:
                own.data = own.new_zeros([len(given), own.shape[1]])
        super()._load_from_state_dict(state, prefix, *rest)

    def __getstate__(self) -> dict[str, Any]:
        """The library's own format holds the model, so that later releases can unpickle it."""
        state: dict[str, Any] = super().__getstate__()
        if self._mirror:
            learns = {name: tensor.requires_grad for name, tensor in self.named_parameters()}
            state |= {"_mirror": None, "_parameters": {}, "_buffers": {}, "_modules": {}}
            state["_stored"] = (self._model.to_bytes(), learns, next(self.parameters()).device)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        stored = state.pop("_stored", None)
        super().__setstate__(state)
        if stored:
            content, learns, device = stored
            with drawing_from(torch.Generator()):
                self._adopt(_core.from_bytes(content))
            for name, tensor in self.to(device).train(self.training).named_parameters():
                tensor.requires_grad_(learns.get(name, tensor.requires_grad))


@contextmanager
def drawing_from(generator: torch.Generator | None) -> Iterator[None]:
    """A new module draws its weights from PyTorch's generator. This lends it another's state."""
    if generator is None:
        yield
        return
    with _OWN_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.set_state(generator.get_state())
        yield
        generator.set_state(torch.default_generator.get_state())


def announced(data: _core.Dataset) -> _core.Dataset:
    warn(data.report.messages())
    return data


def repeatable(generator: torch.Generator | None) -> torch.Generator:
    """Scores of two calls can be compared only if both estimate log Z from the same draws."""
    return generator or torch.Generator().manual_seed(0)
