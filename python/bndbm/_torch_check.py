"""Importing this loads the extension, or says why the installed PyTorch cannot run it."""

import importlib

import torch

from _bndbm_launcher import TORCH_RELEASE, mismatch

if problem := mismatch(torch.__version__):
    raise ImportError(problem)
try:
    importlib.import_module("._core", __package__)
except ImportError as error:
    raise ImportError(
        f"This bndbm was built with another build of PyTorch {TORCH_RELEASE}, or on a newer "
        "system, and does not load here. Build it again from its source, in this environment."
    ) from error
