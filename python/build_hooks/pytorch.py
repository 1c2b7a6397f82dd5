"""Finds the PyTorch that will run the package, so that the build and the wheel are tied to it.

scikit-build-core calls the functions that have its names. CMake runs this file for the folder.
"""

import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

SUPPORTED = "torch>=2.11,<2.17"
QUERY = (
    "import importlib.metadata as m, importlib.util as u;"
    "print(m.version('torch')); print(u.find_spec('torch').origin)"
)


def find(*flags: str) -> tuple[str, Path] | None:
    """The minor release and the folder of the PyTorch that Python finds with these flags."""
    result = subprocess.run([sys.executable, *flags, "-c", QUERY], capture_output=True, text=True)
    if result.returncode != 0:
        return None
    version, origin = result.stdout.splitlines()[-2:]
    return ".".join(version.split(".")[:2]), Path(origin).parent


def installed() -> tuple[str, Path] | None:
    # pip hides the environment's own packages from a build through PYTHONPATH, which -E ignores.
    return find("-E", "-P")


def chosen() -> tuple[str, Path]:
    return installed() or find("-P") or sys.exit(f"bndbm needs PyTorch: pip install '{SUPPORTED}'")


def get_requires_for_dynamic_metadata(_settings: Mapping[str, object]) -> list[str]:
    return [] if installed() else [SUPPORTED]


def dynamic_metadata(
    _settings: Mapping[str, object], _project: Mapping[str, object]
) -> dict[str, list[str]]:
    return {"dependencies": [f"torch=={chosen()[0]}.*", "numpy>=1.26", "pandas>=2.1", "tqdm>=4.60"]}


def dynamic_wheel(_settings: Mapping[str, object]) -> dict[str, bool]:
    return {"dependencies": True}


if __name__ == "__main__":
    # conda's package links to a LibTorch that lies outside it.
    print((chosen()[1] / "lib" / "libtorch_cpu.so").resolve().parents[1])
