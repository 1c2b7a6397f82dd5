"""How the program's time and memory grow with the number of rows."""

import json
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from torch import Tensor


def train(program: Path, data: Path) -> tuple[float, float]:
    """The seconds that two epochs take, and the peak memory in MB less the data's size."""
    options = ["--epochs", "2", "--threads", "2", "--json", "--out", str(data.with_suffix(".pt"))]
    # GNU time, because a child of this large process would start with its peak.
    command = ["/usr/bin/time", "-f", "%M", str(program), "train", str(data), *options]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    peak = 1024 * int(done.stderr.splitlines()[-1])
    return json.loads(done.stdout)["seconds"], (peak - data.stat().st_size) / 1e6


def compare(program: Path, rows: Tensor) -> list[tuple[str, float, float]]:
    """Each measure for all rows and for a tenth of them: medians of three runs in turn."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "all.npy"), Path(folder, "tenth.npy")]
        np.save(files[0], rows.numpy())
        np.save(files[1], rows[: len(rows) // 10].numpy())
        runs = [[train(program, file) for file in files] for _ in range(3)]

    def median(file: int, measure: int) -> float:
        return statistics.median(run[file][measure] for run in runs)

    names = ["Seconds for two epochs", "Peak MB beyond the data"]
    return [(name, median(0, measure), median(1, measure)) for measure, name in enumerate(names)]
