"""Starts the `bndbm` program. It stands outside the package, whose import of PyTorch takes seconds.

The build fills in the two releases below.
"""

import importlib.metadata
import importlib.util
import os
import sys
from pathlib import Path

VERSION = "@PROJECT_VERSION@"
TORCH_RELEASE = "@BNDBM_TORCH_VERSION@"
FOLDER = Path(__file__).parent / "bndbm"


def mismatch(torch_version: str) -> str:
    """What is wrong with that PyTorch and what to do, or nothing if it fits."""
    if torch_version.split(".")[:2] == TORCH_RELEASE.split("."):
        return ""
    return (
        f"This bndbm was built with PyTorch {TORCH_RELEASE}, but PyTorch {torch_version} is "
        f"installed, and their binaries do not mix. Run `pip install 'torch=={TORCH_RELEASE}.*'`, "
        "or build bndbm for your PyTorch: in its source folder, run "
        "`pip install --force-reinstall --no-deps --no-cache-dir .`"
    )


def main() -> None:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        sys.exit(f"bndbm: it needs PyTorch; run `pip install 'torch=={TORCH_RELEASE}.*'`")
    if problem := mismatch(importlib.metadata.version("torch")):
        sys.exit(f"bndbm: {problem}")
    libtorch = (Path(torch.origin).parent / "lib" / "libtorch_cpu.so").resolve().parent
    search = os.pathsep.join(filter(None, [str(libtorch), os.environ.get("LD_LIBRARY_PATH")]))
    program = FOLDER / "lib" / "bndbm"
    os.execve(program, ["bndbm", *sys.argv[1:]], {**os.environ, "LD_LIBRARY_PATH": search})
