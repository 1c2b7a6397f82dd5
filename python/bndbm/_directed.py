"""Sigmoid belief networks and Gaussian stochastic networks."""

from collections.abc import Mapping, Sequence
from typing import Any, Self, Unpack

import torch

from . import _core
from ._data import DataLike, source_of
from ._errors import Error
from ._module import Model, announced, repeatable
from ._options import Binarize, DirectedTrainOptions, ReadOptions, split


class Directed(Model):
    """A network whose layers are drawn one after another."""

    def fit(
        self, data: DataLike, targets: DataLike = None, **options: Unpack[DirectedTrainOptions]
    ) -> Self:
        """Raises the likelihood of the data, or of the targets given the data.

        Args:
            data: The rows of a generative network, or the inputs of a conditional one.
            targets: A conditional network's outputs, or a list of the columns that hold them.
            **options: See :class:`DirectedTrainOptions`.
        """
        reading, rest = split(options)
        if self._model.is_conditional() == (targets is None):
            raise Error("a network needs targets if it has inputs, and takes none if it has not")
        examples = self._examples(data, targets, reading, is_new=self._is_new())
        if self._is_new():
            _core.remember(self._model, examples)
        return self._train(examples, rest)

    def sample(
        self, given: int | DataLike = 100, *, generator: torch.Generator | None = None
    ) -> torch.Tensor:
        """Draws so many rows from a generative network, or an output for each row of inputs."""
        if self._model.is_conditional() == isinstance(given, int):
            raise Error("a network with inputs draws for rows of them, and any other for a count")
        count, inputs = (given, None) if isinstance(given, int) else (1, self._read(given, {}))
        drawn = _core.samples(self._model, count, None, {}, inputs, None, generator)
        assert isinstance(drawn, torch.Tensor)
        return drawn

    def score(
        self,
        data: DataLike,
        targets: DataLike = None,
        *,
        generator: torch.Generator | None = None,
        **reading: Unpack[ReadOptions],
    ) -> torch.Tensor:
        """The log-probability of each row, or of its targets given the row, in nats.

        It is exact for small networks. Otherwise it is sampled, and is too low on average.
        """
        examples = self._examples(data, targets, reading, is_new=False)
        return _core.scores(self._model, examples, None, repeatable(generator))

    def _examples(
        self, data: DataLike, targets: DataLike, reading: Mapping[str, Any], *, is_new: bool
    ) -> _core.Examples:
        are_names = isinstance(targets, list) and all(isinstance(one, str) for one in targets)
        outputs = None if targets is None or are_names else source_of(targets)
        columns = targets if are_names else []
        examples = _core.read_examples(
            self._model, is_new, source_of(data), outputs, columns, dict(reading)
        )
        announced(examples.inputs)
        announced(examples.outputs)
        return examples


class SBN(Directed):
    """A sigmoid belief network: layers of binary units, each drawn given the one before it.

    Its rows lie in [0, 1]. Its ``forward`` gives the outputs' probabilities if it has inputs, and
    otherwise the top layer's.

    Args:
        inputs: The size of the given layer. With 0 the network is generative.
        sizes: The layers in the order in which they are drawn. The last is the output.
        binarize: What becomes of values between 0 and 1.
    """

    def __init__(self, inputs: int, sizes: Sequence[int], *, binarize: Binarize = "sample") -> None:
        super().__init__()
        self._adopt(_core.new_sbn(inputs, list(sizes), binarize))


class GaussianNetwork(Directed):
    """Real-valued layers, each a diagonal Gaussian given the one before it.

    Its ``forward`` gives the output when means stand in for samples, and is differentiable.

    Args:
        inputs: The columns that it is given.
        sizes: The layers in the order in which they are drawn. The last is the output.
        width: The tanh units inside each mean and each variance. With 0 both are linear.
    """

    _is_differentiable = True

    def __init__(self, inputs: int, sizes: Sequence[int], *, width: int = 64) -> None:
        super().__init__()
        self._adopt(_core.new_gaussian(inputs, list(sizes), width))
