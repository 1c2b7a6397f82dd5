"""Batch Normalized Deep Boltzmann Machines, and their directed relatives, as PyTorch modules.

All the mathematics is in the C++ library, which these classes only call.
"""

import importlib
from pathlib import Path
from typing import TYPE_CHECKING

import _bndbm_launcher as _launcher

from . import _torch_check  # noqa: F401  It must come before the extension is loaded.
from ._bayes import BayesianNetwork, Variable
from ._classifier import Classifier
from ._conv import ConvDBM, pictures_in
from ._dbm import DBM
from ._directed import SBN, GaussianNetwork
from ._errors import Error
from ._load import load
from ._module import Model
from ._options import (
    ConvOptions,
    DBMOptions,
    DBMTrainOptions,
    DirectedTrainOptions,
    FinetuneOptions,
    ReadOptions,
    TrainOptions,
)
from ._reports import FinetuneResult, Progress, Verdict

__version__: str = _launcher.VERSION

#: The folder of the pretrained models ``fashion-mnist.pt`` and ``cifar10.pt``.
PRETRAINED: Path = _launcher.FOLDER / "pretrained"

__all__ = [
    "DBM",
    "PRETRAINED",
    "SBN",
    "BayesianNetwork",
    "Classifier",
    "ConvDBM",
    "ConvOptions",
    "DBMOptions",
    "DBMTrainOptions",
    "DirectedTrainOptions",
    "Error",
    "FinetuneOptions",
    "FinetuneResult",
    "GaussianNetwork",
    "Model",
    "Progress",
    "ReadOptions",
    "TrainOptions",
    "Variable",
    "Verdict",
    "load",
    "pictures_in",
]

if TYPE_CHECKING:
    from ._estimators import DBMClassifier as DBMClassifier
    from ._estimators import DBMImputer as DBMImputer
    from ._estimators import DBMTransformer as DBMTransformer
else:

    def __getattr__(name: str) -> type:
        if name not in ("DBMClassifier", "DBMImputer", "DBMTransformer"):
            raise AttributeError(f"module 'bndbm' has no attribute {name!r}")
        try:
            from sklearn.utils.validation import validate_data  # noqa: F401
        except ImportError as error:
            remedy = "run `pip install 'scikit-learn>=1.6'`"
            raise ImportError(f"bndbm.{name} needs scikit-learn; {remedy}") from error
        return getattr(importlib.import_module("._estimators", __name__), name)
