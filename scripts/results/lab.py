"""Runs the bndbm program on the data sets, and keeps each result in the work folder."""

import argparse
import gzip
import hashlib
import json
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Result = dict[str, Any]
Table = list[list[str]]

NAMES = {"mnist": "MNIST", "fashion": "Fashion-MNIST", "caltech": "Caltech"}
TABULAR = ["nltcs", "baudio", "bnetflix", "pumsb_star", "dna", "bbc", "mushrooms", "genomes"]

OUTPUTS = {"train": ".pt", "finetune": ".pt", "predict": ".npy", "complete": ".npy"}


@dataclass
class Lab:
    """Runs the program on the data sets that it has been given."""

    args: argparse.Namespace

    def rows(self, data: str, split: str) -> str:
        folder = getattr(self.args, "tabular" if data in TABULAR else data)
        if folder is None:
            raise SystemExit(f"this table needs the folder of {data}; see --help")
        if data in TABULAR:
            return f"{folder}/{data}.{split}.csv.gz"
        stem = "t10k" if split == "test" and data != "caltech" else split
        return f"{folder}/{stem}-images-idx3-ubyte.gz"

    def labelled(self, data: str, split: str) -> list[str]:
        rows = self.rows(data, split)
        return [rows, rows.replace("images-idx3", "labels-idx1")]

    def array(self, path: str) -> Array:
        """The content of a gzipped IDX or CSV file."""
        if path.endswith(".csv.gz"):
            return np.loadtxt(path, delimiter=",")
        content = gzip.decompress(Path(path).read_bytes())
        shape = np.frombuffer(content, ">u4", content[3], 4)
        return np.frombuffer(content, np.uint8, offset=4 + 4 * len(shape)).reshape(shape)

    def keep(self, name: str, array: Array) -> str:
        """The path of a file that holds `array`."""
        path = self.args.work / f"{name}.npy"
        if not path.exists():
            np.save(path, array)
        return str(path)

    def some_labelled(self, data: str, count: int, seed: int) -> list[str]:
        """The files of some random training images, and of their labels."""
        arrays = [self.array(file) for file in self.labelled(data, "train")]
        chosen = np.random.default_rng(seed).permutation(len(arrays[0]))[:count]
        return [
            self.keep(f"{data}-{count}-{seed}-{part}", array[chosen])
            for part, array in zip("xy", arrays, strict=True)
        ]

    def run(self, files: list[str], options: str, extension: str = "") -> Result:
        """`files` starts with the subcommand. An `extension` replaces its output's usual one."""
        command = [*files, *options.split(), "--threads", "1", "--json"]
        kept = self.args.work / hashlib.sha256(json.dumps(command).encode()).hexdigest()[:16]
        if extension := extension or OUTPUTS.get(files[0], ""):
            command += ["--out", f"{kept}{extension}"]
        if not kept.exists():
            timed = ["/usr/bin/time", "--quiet", "-f", "%U %S", self.args.bndbm, *command]
            done = subprocess.run(timed, capture_output=True, text=True)
            *said, times = done.stderr.splitlines()
            if done.returncode != 0:
                raise SystemExit(f"{' '.join(command)}: {said[-1]}")
            found = json.loads(done.stdout)
            if "seconds" in found:
                found["seconds"] = sum(map(float, times.split()))
            kept.write_text(json.dumps(found))
        result: Result = json.loads(kept.read_text())
        return result

    def train(self, data: str, options: str, *, tuning: bool = False) -> Result:
        switch = "" if tuning else " --tuning off"
        return self.run(["train", self.rows(data, "train")], options + switch)

    def probe(self, data: str, training: str, options: str = "") -> Result:
        model = self.train(data, training)
        splits = self.labelled(data, "train") + self.labelled(data, "test")
        return model | self.run(["probe", model["out"], *splits], options)

    def evaluate(self, data: str, training: str, options: str) -> Result:
        model = self.train(data, training)
        return model | self.run(["evaluate", model["out"], self.rows(data, "test")], options)

    def each(self, work: Callable[..., Result], cases: Iterable[Any]) -> dict[Any, Result]:
        """`work(*case)` for each case, several at a time."""
        with ThreadPoolExecutor(self.args.jobs) as pool:
            futures = {case: pool.submit(work, *case) for case in cases}
        return {case: future.result() for case, future in futures.items()}
