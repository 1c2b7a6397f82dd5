"""The installed package."""

import importlib.metadata
import os
import subprocess
import sys
from pathlib import Path

import torch

import bndbm


def errors_of(*command, **environment):
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    assert result.returncode != 0
    return result.stderr


def test_is_typed_and_tied_to_its_pytorch(program):
    assert Path(bndbm.__file__).with_name("py.typed").exists()
    release = ".".join(torch.__version__.split(".")[:2])
    assert f"torch=={release}.*" in importlib.metadata.requires("bndbm")
    assert program("--version").strip() == bndbm.__version__ == importlib.metadata.version("bndbm")


def test_another_pytorch_gets_a_clear_message():
    for path, text in [
        ("torch/__init__.py", "__version__ = '2.99.0'"),
        ("torch-2.99.0.dist-info/METADATA", "Name: torch\nVersion: 2.99.0"),
    ]:
        Path(path).parent.mkdir()
        Path(path).write_text(text)
    for command in (
        [sys.executable, "-c", "import bndbm"],
        [Path(sys.executable).with_name("bndbm")],
    ):
        assert "but PyTorch 2.99.0 is installed" in errors_of(*command, PYTHONPATH=os.getcwd())


def test_only_the_estimators_need_scikit_learn():
    code = "import sys; sys.modules['sklearn'] = None; import bndbm; bndbm.DBMImputer"
    assert "DBMImputer needs scikit-learn" in errors_of(sys.executable, "-c", code)
