"""scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    OneToOneFeatureMixin,
    TransformerMixin,
)
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ._classifier import Classifier
from ._data import DataLike, as_frame
from ._dbm import DBM
from ._errors import Error
from ._options import DBMOptions, split
from ._visible import Visible, holds_numbers


class DBMEstimator(BaseEstimator):  # type: ignore[misc]
    """What the three estimators share. Each gets the rest of this text.

    It takes arrays, sparse matrices and DataFrames, with categories, gaps and unscaled numbers.
    A sparse matrix is made dense.

    Args:
        layers: The sizes of the hidden layers, or ``"auto"`` to choose them by trials, which takes
            minutes. The default is one layer: of 500 units, or of 96 to 256 for typed columns.
        visible: ``"bernoulli"`` takes values in [0, 1], ``"gaussian"`` any numbers, and
            ``"typed"`` any table. ``"presence"`` sees only which numbers are not 0. ``"auto"``
            chooses by the data.
        epochs: By default 10, or on small data as many as make 3,000 steps.
        batch_size: The rows in a step.
        learning_rate: By default it follows from the data.
        options: Any other :class:`DBMOptions` and :class:`DBMTrainOptions`, such as
            ``{"gibbs_steps": 1}``.
        random_state: A whole number gives the same result each time.
        progress: Whether to show a progress bar. By default long runs do, in a terminal or a
            notebook.

    Attributes:
        model_: The trained :class:`DBM`. Its ``verdict`` says how training went.
        visible_: The kind of visible units that it has.
    """

    _fills_gaps = False

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__module__ == __name__:
            cls.__doc__ = f"{cls.__doc__}{str(DBMEstimator.__doc__).partition(chr(10))[2]}"

    def __init__(
        self,
        layers: Sequence[int] | Literal["auto"] | None = None,
        *,
        visible: Literal["auto", "bernoulli", "gaussian", "presence", "typed"] = "auto",
        epochs: int | None = None,
        batch_size: int = 100,
        learning_rate: float | None = None,
        options: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
        progress: bool | None = None,
    ) -> None:
        self.layers = layers
        self.visible = visible
        self.epochs = epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.options = options
        self.random_state = random_state
        self.progress = progress

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: DataLike, *, reset: bool) -> NDArray[Any] | pd.DataFrame:
        """An array of numbers, or a frame if there are other cells."""
        frame = as_frame(X)
        if frame is not None and not holds_numbers(frame, X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            return frame
        values = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=[np.float64, np.float32, np.uint8],
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if reset else 1,
        )
        return values if isinstance(values, np.ndarray) else np.asarray(values.toarray())

    def _inputs(self, X: DataLike) -> NDArray[Any] | pd.DataFrame:
        check_is_fitted(self)
        return self._visible.prepared(self._checked(X, reset=False))

    def _fit_machine(self, data: NDArray[Any] | pd.DataFrame) -> torch.Generator:
        """Returns the generator, from which later steps go on to draw."""
        self._seed = int(check_random_state(self.random_state).randint(2**31))
        generator = torch.Generator().manual_seed(self._seed)
        names = getattr(self, "feature_names_in_", None)
        self._visible = Visible.suiting(data, names, self.visible, self._fills_gaps)
        self.visible_ = self._visible.kind
        data = self._visible.prepared(data)

        own = {name: getattr(self, name) for name in ("epochs", "batch_size", "learning_rate")}
        reading, rest = split({**own, **(self.options or {})})
        types = self._visible.types(data) | reading.pop("types", {})
        reading = {"scale": self._visible.scale, "types": types} | reading
        machine = {name: rest.pop(name) for name in DBMOptions.__annotations__ if name in rest}
        layers = [500] if self.layers is None and self.visible_ != "typed" else self.layers
        machine = {"gaussian": self.visible_ == "gaussian", "gaps": True} | machine
        self.model_ = DBM(hidden=layers, **machine).fit(
            data, generator=generator, progress=self.progress, **reading, **rest
        )
        return generator


class DBMTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DBMEstimator):  # type: ignore[misc]
    """Learns features without labels: the values of all hidden layers, side by side.

    It takes the place of ``BernoulliRBM``, and needs no scaler, encoder or imputer before it.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def fit(self, X: DataLike, y: object = None) -> Self:
        """Trains the machine. It ignores ``y``."""
        self._fit_machine(self._checked(X, reset=True))
        self._n_features_out = sum(self.model_.sizes[1:])
        return self

    def transform(self, X: DataLike) -> NDArray[np.float32]:
        """The features of each row. Its gaps are inferred along with them."""
        data = self._inputs(X)
        return self.model_.features(data, "all", progress=self.progress).numpy()

    def score_samples(self, X: DataLike) -> NDArray[np.float64]:
        """Each row's log-probability: higher is likelier."""
        data = self._inputs(X)
        return self.model_.score(data, progress=self.progress).numpy()


class DBMClassifier(ClassifierMixin, DBMEstimator):  # type: ignore[misc]
    """Learns a machine from the rows, and then fine-tunes it into a classifier.

    Its ``epochs`` hold for both stages.
    """

    #: The fine-tuned network, whose classes are the places of ``classes_``.
    classifier_: Classifier
    #: The labels that it was fitted with.
    classes_: NDArray[Any]

    def fit(self, X: DataLike, y: Any) -> Self:
        """Trains the machine on ``X`` alone, and then the classifier on ``X`` and ``y``."""
        if y is None:
            raise Error("DBMClassifier requires y to be passed, but the target y is None")
        data = self._checked(X, reset=True)
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_consistent_length(data, labels)
        check_classification_targets(labels)
        classes, numbers = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise Error("expected two or more classes in y, got 1 class")
        generator = self._fit_machine(data)
        self.classifier_ = Classifier(self.model_).fit(
            self._visible.prepared(data),
            numbers,
            epochs=self.epochs,
            batch_size=self.batch_size,
            # scikit-learn's users expect true probabilities, and move a threshold themselves.
            balance=False,
            generator=generator,
            progress=self.progress,
        )
        # In float32, a row's probabilities would vary in their last digits with the rows beside it.
        self.classifier_.double()
        self.classes_ = classes
        return self

    def predict_proba(self, X: DataLike) -> NDArray[np.float64]:
        """The probability of each of ``classes_``, for each row."""
        data = self._inputs(X)
        return self.classifier_.predict_proba(data, progress=self.progress).numpy()

    def predict(self, X: DataLike) -> NDArray[Any]:
        """Each row's likeliest class."""
        best = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[best])


class DBMImputer(OneToOneFeatureMixin, TransformerMixin, DBMEstimator):  # type: ignore[misc]
    """Fills each gap from the rest of its row, with the likeliest state or the mean number.

    It keeps all columns and all given values. A DataFrame with other cells than numbers comes back
    as a DataFrame with its dtypes.
    """

    _fills_gaps = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: DataLike, y: object = None) -> Self:
        """Trains the machine on all rows, those with gaps too. It ignores ``y``."""
        self._fit_machine(self._checked(X, reset=True))
        return self

    def transform(self, X: DataLike) -> NDArray[Any] | pd.DataFrame:
        """A copy of ``X`` with its gaps filled."""
        check_is_fitted(self)
        given = self._checked(X, reset=False)
        generator = torch.Generator().manual_seed(self._seed)
        filled = self.model_.complete(
            self._visible.prepared(given), generator=generator, progress=self.progress
        )
        if isinstance(given, pd.DataFrame):
            return pd.DataFrame(filled).set_axis(given.columns, axis=1)
        return np.where(np.isnan(given), np.asarray(filled, dtype=given.dtype), given)
