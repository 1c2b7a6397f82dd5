"""Saved models."""

import os
from pathlib import Path
from typing import Any

import torch

from . import _core
from ._classifier import Classifier
from ._conv import ConvDBM
from ._dbm import DBM
from ._directed import SBN, GaussianNetwork
from ._module import Model
from ._options import FilePath

# In the order of the library's AnyModel.
_KINDS: list[type[Model]] = [DBM, Classifier, SBN, GaussianNetwork, ConvDBM, Classifier]


def load(path: FilePath, device: torch.device | str = "cpu") -> Any:
    """Reads a model of any kind, whether Python, C++ or the program saved it, in eval mode.

    A ``.pt`` file is a program, so load only those that you trust. A ``.safetensors`` file holds
    no code.
    """
    os.stat(path)
    model = _core.load(Path(path))
    return _KINDS[model.kind()]._of(model).to(device)
