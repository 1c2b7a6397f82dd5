"""Reruns the tables of docs/results.md with the bndbm program, and prints them as Markdown.

Each run takes one thread, and its result is kept in the work folder, so a stopped script resumes.
Empty that folder after a change to the library. Times are CPU seconds, from GNU time.
"""

import argparse
import hashlib
import json
import statistics
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

Result = dict[str, Any]
Table = list[list[str]]

NAMES = {"mnist": "MNIST", "fashion": "Fashion-MNIST", "caltech": "Caltech"}
TABULAR = ["dna", "mushrooms", "nltcs"]

# All settings were chosen on validation data.
FASHION = "--gamma fixed --weight-decay 0.0005 --learning-rate 0.07"
ACCURACY_SETTINGS = {
    ("mnist", "500,100"): "--epochs 15",
    ("mnist", "500,500"): "--epochs 6",
    ("fashion", "500,100"): f"--epochs 15 {FASHION}",
    ("fashion", "500,500"): "--epochs 8",
    ("caltech", "500,100"): "--epochs 50",
    ("caltech", "500,500"): "--epochs 50",
}
ACCURACY_SHARED = "--gibbs-steps 3 --mean-field-steps 6"
LIKELIHOOD_SETTINGS = {
    "mnist": "--layers 500,100 --epochs 50 --mean-field-steps 4",
    "caltech": "--layers 500,20 --epochs 200 --mean-field-steps 5 --weight-decay 0.0003",
    "dna": "--model centered --recipe exact --layers 200,20 --weight-std 0.05 --epochs 800"
    " --gibbs-steps 3 --mean-field-steps 3 --learning-rate 0.3 --weight-decay 0.003",
    "mushrooms": "--model centered --recipe exact --layers 100,10 --epochs 300 --gibbs-steps 30"
    " --mean-field-steps 3 --learning-rate 0.1 --weight-decay 0.0005",
}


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

    def run(self, files: list[str], options: str) -> Result:
        """`files` starts with the subcommand."""
        command = [*files, *options.split(), "--threads", "1", "--json"]
        kept = self.args.work / hashlib.sha256(json.dumps(command).encode()).hexdigest()[:16]
        if files[0] == "train":
            command += ["--out", f"{kept}.pt"]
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

    def train(self, data: str, options: str) -> Result:
        return self.run(["train", self.rows(data, "train")], options)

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


def ais_table(lab: Lab) -> Table:
    depths, seeds = ["16", "16,50", "10,50,6"], range(20)
    short = [f"--method ais --temperatures 1000 --seed {seed}" for seed in seeds]

    def evaluate(layers: str, options: str) -> Result:
        return lab.evaluate("caltech", f"--layers {layers}", f"{options} --samples 1")

    found = lab.each(evaluate, product(depths, ["--method exact"]))
    found |= lab.each(evaluate, product(depths, ["--method ais", *short]))
    table = [["layers", "exact log Z", "AIS error", "reverse error", "within 1 s.e.", "within 2"]]
    for layers in depths:
        truth, long = found[layers, "--method exact"]["log_z"], found[layers, "--method ais"]
        misses = [
            abs(found[layers, s]["log_z"] - truth) / found[layers, s]["log_z_error"] for s in short
        ]
        errors = [
            f"{long[k] - truth:+.3f} ± {long[k + '_error']:.3f}" for k in ("log_z", "reverse_log_z")
        ]
        covered = [f"{sum(miss < limit for miss in misses)} of {len(misses)}" for limit in (1, 2)]
        table.append([f"784-{layers.replace(',', '-')}", f"{truth:.3f}", *errors, *covered])
    return table


def paper_table(lab: Lab) -> Table:
    published, seeds = {"dbm": 19.77, "centered": 54.70, "bndbm": 59.45}, range(3)

    def probe(model: str, seed: int) -> Result:
        training = f"--model {model} --recipe paper --epochs 500 --seed {seed}"
        return lab.probe(
            "caltech", training, f"--seed {seed}" if model == "dbm" else "--no-controls"
        )

    def summary(model: str, key: str) -> list[str]:
        values = [found[model, seed][key] for seed in seeds]
        return [", ".join(f"{value:.2f}" for value in values), f"{statistics.mean(values):.2f}"]

    found = lab.each(probe, product(published, seeds))
    table = [["model", "seeds 0, 1, 2", "mean", "published", "seconds"]]
    for model, figure in published.items():
        seconds = statistics.median(found[model, seed]["seconds"] for seed in seeds)
        table.append([f"`{model}`", *summary(model, "accuracy"), f"{figure:.2f}", f"{seconds:.0f}"])
    return [*table, ["untrained control", *summary("dbm", "untrained_accuracy"), "", ""]]


def accuracy_table(lab: Lab) -> Table:
    published = [
        "93.81, 95.37",
        "96.50, 96.80",
        "76.26, 81.66",
        "78.75, 84.70",
        "59.45, 65.63",
        "66.80, 69.20",
    ]

    def probe(cell: tuple[str, str], model: str) -> Result:
        training = f"--model {model} --layers {cell[1]} {ACCURACY_SHARED} {ACCURACY_SETTINGS[cell]}"
        return lab.probe(cell[0], training, "" if model == "bndbm" else "--no-controls")

    found = lab.each(probe, product(ACCURACY_SETTINGS, ["bndbm", "centered"]))
    table = [
        [
            "data",
            "layers",
            "BNDBM",
            "centered",
            "untrained",
            "raw input",
            "paper: plain, pretrained",
            "epochs",
            "seconds",
        ]
    ]
    for (data, layers), figures in zip(ACCURACY_SETTINGS, published, strict=True):
        ours, centered = found[(data, layers), "bndbm"], found[(data, layers), "centered"]
        scores = [
            ours["accuracy"],
            centered["accuracy"],
            ours["untrained_accuracy"],
            ours["raw_accuracy"],
        ]
        cost = [str(ours["epochs"]), f"{ours['seconds']:.0f}"]
        table.append(
            [NAMES[data], layers.replace(",", "-"), *(f"{s:.2f}" for s in scores), figures, *cost]
        )
    return table


def likelihood_table(lab: Lab) -> Table:
    published = {"mnist": -84.62, "caltech": -118.8, "dna": -89.81, "mushrooms": -15.24}
    found = lab.each(
        lambda data, training: lab.evaluate(data, training, "--method ais --temperatures 20000"),
        LIKELIHOOD_SETTINGS.items(),
    )
    table = [
        [
            "data",
            "bound, forward AIS",
            "bound, reverse AIS",
            "effective chains",
            "likelihood",
            "independent",
            "published",
            "seconds",
        ]
    ]
    for (data, _), run in found.items():
        table.append(
            [
                NAMES.get(data, data),
                f"{run['bound']:.2f} ± {run['log_z_error']:.2f}",
                f"{run['reverse_bound']:.2f} ± {run['reverse_log_z_error']:.2f}",
                f"{run['effective_samples']:.0f}, {run['reverse_effective_samples']:.0f}",
                f"{run['log_likelihood']:.2f}",
                f"{run['independent_log_likelihood']:.2f}",
                str(published[data]),
                f"{run['seconds']:.0f}",
            ]
        )
    return table


def defaults_table(lab: Lab) -> Table:
    epochs = {"mnist": 1, "fashion": 1, "caltech": 15, "dna": 43, "mushrooms": 30, "nltcs": 4}
    seeds = range(5)

    def evaluate(data: str, seed: int) -> Result:
        quick = "--temperatures 1500 --chains 32 --samples 1"
        return lab.evaluate(data, f"--epochs {epochs[data]} --seed {seed}", quick)

    found = lab.each(evaluate, product(epochs, seeds))
    table = [["data", "epochs", "bound, seeds 0 to 4", "independent columns"]]
    for data, count in epochs.items():
        runs = [found[data, seed] for seed in seeds]
        bounds = ", ".join(f"{min(run['bound'], run['reverse_bound']):.1f}" for run in runs)
        independent = max(run["independent_log_likelihood"] for run in runs)
        table.append([NAMES.get(data, data), str(count), bounds, f"{independent:.1f}"])
    return table


TABLES = {
    "ais": ais_table,
    "paper": paper_table,
    "accuracy": accuracy_table,
    "likelihood": likelihood_table,
    "defaults": defaults_table,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=TABLES)
    for name in NAMES:
        parser.add_argument(f"--{name}", help="a folder of gzipped IDX files, named as MNIST's are")
    parser.add_argument("--tabular", help="a folder of files such as dna.train.csv.gz")
    parser.add_argument("--bndbm", default="build/bin/bndbm", help="the program")
    parser.add_argument("--work", type=Path, default=Path("out/results"), help="the work folder")
    parser.add_argument("--jobs", type=int, default=2, help="runs at a time")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in args.tables:
        head, *body = TABLES[name](Lab(args))
        for row in [head, ["---"] * len(head), *body]:
            print(f"| {' | '.join(row)} |")
        print(flush=True)


if __name__ == "__main__":
    main()
