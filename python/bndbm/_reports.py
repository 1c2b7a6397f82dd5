"""What training tells about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """Where a run stands."""

    #: Counted from 1.
    epoch: int
    #: Those that are planned.
    epochs: int
    #: The steps done, over all epochs.
    step: int
    #: Those that are planned.
    steps: int
    #: The held-out rows' mean log-likelihood, when it was last measured.
    held_out: float | None
    #: In percent, at the end of an epoch of fine-tuning.
    valid_accuracy: float | None


@dataclass(frozen=True)
class Verdict:
    """How a run of ``fit`` went. Likelihoods are means over rows, in nats."""

    #: The rows that it learned from.
    training_rows: int
    #: With none, the likelihoods are those of training rows.
    held_out_rows: int
    #: An estimate, which a model of the ``paper`` recipe lacks.
    log_likelihood: float | None
    #: The control, which is the same for independent columns. A useful model is above it.
    independent: float
    #: Those that were run.
    epochs: int
    #: The one whose state the model has.
    best_epoch: int
    #: How often the run went back with a lower rate.
    setbacks: int
    #: The rate that it used.
    learning_rate: float
    #: Its L2 penalty.
    weight_decay: float
    #: Its L1 penalty.
    l1: float
    #: Hidden units that are always off or always on.
    dead_units: int
    #: Hidden units that copy another.
    duplicate_units: int
    #: What is wrong and what to try. It is empty if all is well, and is also given as warnings.
    advice: list[str]


@dataclass(frozen=True)
class FinetuneResult:
    """How a run of :meth:`Classifier.fit` went."""

    #: Those that were run.
    epochs: int
    #: The one whose state the classifier has, or 0 if its linear start was best.
    best_epoch: int
    #: The rows that chose that epoch.
    held_out_rows: int
    #: The rows that were left out because they have no label.
    unlabelled_rows: int
    #: The percentage of the held-out rows that are classified right.
    valid_accuracy: float | None
    #: The same for each class.
    valid_recalls: list[float]
    #: What ``balance`` has added to each logit.
    class_offsets: list[float]
