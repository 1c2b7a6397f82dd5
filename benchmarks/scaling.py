"""How the program's time and memory grow with the rows, and what busy cores and ranks cost."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor


def measure(command: list[str | Path]) -> tuple[float, float]:
    """The seconds of the whole process, and its peak private memory in MB."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.01)
    if process.returncode != 0:
        sys.exit(f"failed: {command}")
    return time.perf_counter() - start, peak * 1024 / 1e6


def compare(program: Path, rows: Tensor) -> list[tuple[str, float, float]]:
    """Each measure for ten copies of the rows and for one: medians of three runs in turn."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "ten.npy"), Path(folder, "one.npy")]
        np.save(files[0], rows.byte().repeat(10, 1).numpy())
        np.save(files[1], rows.byte().numpy())
        model, features = Path(folder, "model.pt"), Path(folder, "features.npy")
        commands: dict[str, list[str | Path]] = {
            "One epoch": [program, "train", "--epochs", "1", "--tuning", "off", "--out", model],
            "Features": [program, "features", model, "--out", features],
        }
        table = []
        for name, command in commands.items():
            runs = [
                [measure([*command, file, "--threads", "2"]) for file in files] for _ in range(3)
            ]
            for index, unit in enumerate(["seconds", "private MB"]):
                ten, one = (statistics.median(run[file][index] for run in runs) for file in (0, 1))
                table.append((f"{name}, {unit}", ten, one))
    return table


def crowded(program: Path, rows: Tensor) -> list[tuple[str, float, float]]:
    """Seconds of the program on two cores, one of which another process keeps busy."""
    cores = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    defaults = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}

    def seconds(*arguments: str) -> float:
        command = ["taskset", "-c", cores, str(program), *arguments]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=defaults)
        return time.perf_counter() - start

    table = []
    busy = subprocess.Popen(["taskset", "-c", cores, sys.executable, "-c", "while True: pass"])
    try:
        with tempfile.TemporaryDirectory() as folder:
            data, model, out = (f"{folder}/{name}" for name in ("rows.npy", "model.pt", "out.npy"))
            np.save(data, rows.byte().numpy())
            commands = {
                "`train --epochs 1`": ["train", data, "--epochs", "1", "--out", model],
                "`features`": ["features", model, data, "--out", out],
            }
            for name, command in commands.items():
                runs = [(seconds(*command), seconds(*command, "--threads", "1")) for _ in range(3)]
                default, one = map(statistics.median, zip(*runs, strict=True))
                table.append((name, default, one))
    finally:
        busy.kill()
        busy.wait()
    return table


def print_ranks(program: Path, rows: Tensor) -> None:
    """A step's cost on one and on two ranks of one thread each."""
    allow_root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    epochs = 2

    def train(launch: list[str], batch: int) -> Any:
        files = [f"{folder}/rows.npy", "--out", f"{folder}/model.pt"]
        options = f"--epochs {epochs} --batch-size {batch} --chains {batch} --threads 1 --json"
        command = [*launch, str(program), "train", *files, *options.split(), "--tuning", "off"]
        done = subprocess.run(command, check=True, capture_output=True, env=os.environ | allow_root)
        return json.loads(done.stdout)

    print("\n| batch and chains | 1 rank, ms | 2 ranks, ms | ratio | all-reduce, ms | MB a step |")
    print("| ---: " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/rows.npy", rows.byte().numpy())
        for batch in (100, 1000):
            one, two = train([], batch), train(["mpirun", "-n", "2"], batch)
            to_ms = 1000 * batch / (epochs * len(rows))
            figures = [
                one["seconds"] * to_ms,
                two["seconds"] * to_ms,
                one["seconds"] / two["seconds"],
                two["all_reduce_seconds"] * to_ms,
                two["all_reduce_bytes"] / two["all_reduces"] / 1e6,
            ]
            print(f"| {batch} | {' | '.join(f'{figure:.2f}' for figure in figures)} |")
