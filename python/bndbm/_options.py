"""The keyword arguments that several methods share. Each may be left out, or be None."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict

import torch

from ._reports import Progress

FilePath: TypeAlias = str | PathLike[str]
Binarize: TypeAlias = Literal["sample", "threshold", "none"]


class ReadOptions(TypedDict, total=False):
    """How data is read. Every method that takes a table, an array or a file takes these."""

    #: Divides every value. Without it, only bytes that look like pixels are divided, by 255.
    scale: float | None
    #: Whether a CSV file has a header. By default its content must show that.
    header: bool | None
    #: The column that holds ids, and not values.
    id_column: str | None
    #: The column that holds labels, and not values.
    label_column: str | None
    #: Columns that a new model leaves out.
    ignore: Sequence[str] | None
    #: Kinds for a new model's columns, in the place of those that their cells suggest.
    types: Mapping[str, Literal["binary", "category", "number"]] | None
    #: How much each row counts in training. It is a column's name, a file, ``"none"``, or for
    #: sequences ``"identity:0.8"``, which is their default.
    weights: str | None


class DBMOptions(TypedDict, total=False):
    """What kind of machine a :class:`DBM` is."""

    #: Batch-normalized, which is the default, centered or plain.
    kind: Literal["bndbm", "centered", "dbm"] | None
    #: How the model starts and learns. The default is ``"stable"``.
    recipe: Literal["stable", "exact", "paper"] | None
    #: What becomes of values between 0 and 1. By default training draws from them.
    binarize: Binarize | None
    #: Whether the visible units are Gaussian, and so take any real values.
    gaussian: bool | None
    #: Whether rows may hold NaN even if the training rows hold none.
    gaps: bool | None
    #: Splits the visible layer into softmax groups of so many units.
    groups: Sequence[int] | None
    #: The passes of inference. The default is 10.
    mean_field_steps: int | None
    #: The normalized hidden layers, counted from 1. By default, all but the first.
    normalized: Sequence[int] | None
    #: Whether the normalization's scale learns. By default it does.
    learn_scale: bool | None
    #: Whether its shift learns. By default it does not.
    learn_shift: bool | None
    #: The spread of all initial weights.
    weight_std: float | None


class ConvOptions(TypedDict, total=False):
    """What kind of machine a :class:`ConvDBM` is."""

    #: The filters of each of one or two layers. The default is ``[400]``.
    filters: Sequence[int] | None
    #: Each filter gives ``pool`` by ``pool`` features. The default is 3.
    pool: int | None
    #: Pictures are resized to the area of a square of this side.
    side: int | None
    #: The share of the time that training wants a unit to be on.
    activity: float | None
    #: After the first pass, the second layer also speaks to the first. The default is 1.
    mean_field_steps: int | None
    #: Gives a picture and its mirror image the same features, which suits photographs.
    mirror: bool | None


class TrainOptions(ReadOptions, total=False):
    """What every ``fit`` takes. The defaults follow from the model and the data."""

    #: By default 10, or on small data as many as make 3,000 steps.
    epochs: int | None
    #: The rows in a step. The default is 100.
    batch_size: int | None
    #: The rate at the first step.
    learning_rate: float | None
    #: The L2 penalty on weights.
    weight_decay: float | None
    #: A file that keeps the run's state. It is written every minute, and on Ctrl-C.
    checkpoint: FilePath | None
    #: Goes on from the checkpoint, if there is one.
    resume: bool | None
    #: A JSON Lines file for each epoch's measures.
    log: FilePath | None
    #: An HTML page for the run's curves.
    report: FilePath | None
    #: Whether to show a progress bar. By default long runs do, in a terminal or a notebook.
    progress: bool | None
    #: Called after each epoch. Whatever it raises ends the run, as Ctrl-C does.
    on_epoch: Callable[[Progress], object] | None
    #: A CPU generator to draw from, in the place of PyTorch's own.
    generator: torch.Generator | None


class DBMTrainOptions(TrainOptions, total=False):
    """What :meth:`DBM.fit` takes besides :class:`TrainOptions`."""

    #: How the rate falls. By default it falls linearly to 0.
    schedule: Literal["linear", "cosine", "constant"] | None
    #: Whether the run suits its defaults to the data and keeps its best state. By default it does.
    tuning: bool | None
    #: The share of the rows that are held out. By default a twentieth, from 50 to 1,000 rows.
    validation: float | None
    #: How much each row counts.
    row_weights: torch.Tensor | None
    #: A factor on the work of ``hidden="auto"``.
    budget: float | None
    #: Where the model's samples come from. The default is ``"pcd"``, or ``"cd"`` for a typed table.
    negative_phase: Literal["pcd", "cd", "cd-prob", "tempering", "trajectory"] | None
    #: The persistent Gibbs chains. The default is 100.
    chains: int | None
    #: The Gibbs sweeps in a step. The default is 10.
    gibbs_steps: int | None
    #: The rungs of the ladder for ``"tempering"``.
    temperatures: int | None
    #: The share of the last update that is kept.
    momentum: float | None
    #: The L1 penalty on the first weights.
    l1: float | None
    #: Whether the first weights learn by Adam. By default only those of typed columns do.
    adam: bool | None
    #: Whether weights between hidden layers follow their orthogonalized momentum.
    orthogonalize: bool | None
    #: Epochs of greedy pretraining for each layer.
    pretrain_epochs: int | None
    #: Whether a CPU may round to 8 or 16 bits within a step, which is quicker. By default it may.
    narrow: bool | None


class DirectedTrainOptions(TrainOptions, total=False):
    """What the ``fit`` of a directed network takes besides :class:`TrainOptions`."""

    #: How the rate falls. By default it falls linearly to 0.
    schedule: Literal["linear", "cosine", "constant"] | None
    #: Whether the run follows held-out rows and keeps its best state. By default it does.
    tuning: bool | None
    #: The share of the rows that are held out.
    validation: float | None
    #: How much each row counts.
    row_weights: torch.Tensor | None
    #: Draws of the hidden layers for each row.
    samples: int | None
    #: How a :class:`GaussianNetwork` passes gradients through its draws.
    estimator: Literal["reparameterization", "bonnet-price"] | None


class FinetuneOptions(TrainOptions, total=False):
    """What :meth:`Classifier.fit` takes besides :class:`TrainOptions`."""

    #: Whether it starts from a linear fit, and keeps only what held-out rows support.
    tuning: bool | None
    #: The share of each class that is held out. The default is 0.1.
    validation: float | None
    #: Training stops after so many epochs without a better one. By default, a third of all.
    patience: int | None
    #: The share of hidden units that are left out for each row. The default is 0.2.
    dropout: float | None
    #: The same for its values. The default is 0.
    input_dropout: float | None
    #: The share of each label that is spread over all classes.
    label_smoothing: float | None
    #: Whether the logits of rare classes are raised, so that they are found. By default they are.
    balance: bool | None
    #: Whether the classifier may get shortcuts and fewer passes. By default its first fit may.
    reshape: bool | None
    #: The passes that the classifier is to have.
    mean_field_steps: int | None


def split(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options of reading, and the others. Those that are None are left out."""
    rest = {name: value for name, value in options.items() if value is not None}
    return {name: rest.pop(name) for name in ReadOptions.__annotations__ if name in rest}, rest
