"""The library's errors and warnings, as Python raises them."""

import re
import sys
import warnings
from collections.abc import Iterable
from itertools import takewhile
from traceback import walk_stack

# The library's messages name the program's flags.
_REWORDINGS = [
    (r"--types (\S[^;]*?)=(binary|category|number)", r"types={'\1': '\2'}"),
    (r"--ignore ([^;,]+)$", r"ignore=['\1']"),
    (r"labels given as - come", "if you give no labels, they come"),
    (r"^data: .*must lie in \[0, 1\];.*", r"\g<0>; DBM(gaussian=True) takes any numbers"),
    (r"--no-header", "header=False"),
    (r"--header", "header=True"),
    (r"--visible gaussian", "gaussian=True"),
    (r"--visible", "gaussian"),
    (r"--layers auto", "hidden='auto'"),
    (r"--scale (\d+)", r"scale=\1"),
    (r"--(label-column|negative-phase|method) (\w+)(?=[,;]|$)", r"--\1='\2'"),
]
_FLAG = r"(?<![\w'-])--([a-z]+(?:-[a-z]+)*)"


class Error(ValueError, RuntimeError):
    """Bad data, bad options or a failed run.

    It is a ``ValueError``, as scikit-learn expects, and a ``RuntimeError``, as PyTorch does.
    """

    __module__ = "bndbm"


def reworded(message: bytes | str) -> str:
    """The message with Python's keywords in the place of the program's flags."""
    text = message.decode(errors="replace") if isinstance(message, bytes) else message
    for pattern, replacement in _REWORDINGS:
        text = re.sub(pattern, replacement, text)
    return re.sub(_FLAG, lambda flag: flag[1].replace("-", "_"), text)


def warn(messages: Iterable[bytes | str]) -> None:
    """Each warning names the line that called into the package."""
    for message in messages:
        modules = (frame.f_globals.get("__package__") for frame, _ in walk_stack(sys._getframe()))
        level = 1 + len(list(takewhile(lambda package: package == __package__, modules)))
        warnings.warn(f"bndbm: {reworded(message)}", stacklevel=level)
