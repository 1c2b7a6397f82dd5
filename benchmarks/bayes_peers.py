"""Compares Bayesian networks with pgmpy's and pyAgrum's: posteriors, files and sampling speed."""

import argparse
import json
import logging
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyagrum
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader, BIFWriter
from pgmpy.sampling import BayesianModelSampling

QUERIES = 5
ROWS = 1_000_000


def bayes(*arguments: str | Path) -> Any:
    command = [args.bndbm, "bayes", *arguments, "--json", "--threads", "2"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def largest_gap(ours: Path, theirs: Path) -> float:
    """Between our posteriors on one file and pgmpy's on another, given sampled evidence."""
    model = BIFReader(str(theirs)).get_model()
    rows = BayesianModelSampling(model).forward_sample(QUERIES, seed=0, show_progress=False)
    gaps = []
    for _, row in rows.iterrows():
        target, *seen = random.sample(sorted(model.nodes), 6)
        evidence = {name: row[name] for name in seen}
        expected = VariableElimination(model).query([target], evidence, show_progress=False)
        flags = [f"--evidence={name}={state}" for name, state in evidence.items()]
        found = bayes("query", ours, "--target", target, *flags)["posterior"]
        states = zip(expected.state_names[target], expected.values, strict=True)
        gaps += [abs(found[state] - value) for state, value in states]
    return float(max(gaps))


def compare(path: Path, work: Path) -> list[str]:
    by_pgmpy, by_pyagrum, by_us, again = (work / f"{name}.bif" for name in "abcd")
    BIFWriter(BIFReader(str(path)).get_model()).write(str(by_pgmpy))
    bayes("sample", path, "--count", "2000", "--out", work / "rows.csv")
    bayes("fit", path, work / "rows.csv", "--out", by_us)
    pairs = [(path, path), (by_pgmpy, path), (by_us, by_us)]
    try:
        pyagrum.saveBN(pyagrum.loadBN(str(path)), str(by_pyagrum))
    except pyagrum.GumException:
        return [*(f"{largest_gap(*pair):.0e}" for pair in pairs), *["cannot read the original"] * 2]
    pyagrum.saveBN(pyagrum.loadBN(str(by_us)), str(again))
    return [f"{largest_gap(*pair):.0e}" for pair in [*pairs, (by_pyagrum, path), (again, by_us)]]


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def print_speeds(path: Path, work: Path) -> None:
    """Only our time with the file includes starting a process and reading the network."""
    out = str(work / "rows.csv")
    sampler = BayesianModelSampling(BIFReader(str(path)).get_model())
    network = pyagrum.loadBN(str(path))
    generator = pyagrum.BNDatabaseGenerator(network)
    ours, whole = timed(lambda: bayes("sample", path, "--count", str(ROWS), "--out", out))
    frame, pgmpy = timed(lambda: sampler.forward_sample(ROWS, show_progress=False))
    _, agrum = timed(lambda: generator.drawSamples(ROWS))
    print(f"\n| {ROWS:,} rows of {path.stem}, seconds | in memory | with a CSV file |")
    print("| --- | ---: | ---: |")
    print(f"| bndbm | {ours['sampling_seconds']:.2f} | {whole:.2f} |")
    print(f"| pgmpy | {pgmpy:.2f} | {pgmpy + timed(lambda: frame.to_csv(out))[1]:.2f} |")
    print(f"| pyAgrum | {agrum:.2f} | {agrum + timed(lambda: generator.toCSV(out))[1]:.2f} |")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("timed", type=Path, help="the BIF file to sample from")
parser.add_argument("networks", nargs="*", type=Path, help="the BIF files to compare")
parser.add_argument("--bndbm", default="build/bin/bndbm", help="the program")
args = parser.parse_args()
logging.disable(logging.WARNING)
random.seed(0)
with tempfile.TemporaryDirectory() as folder:
    print("| network | original | pgmpy's | ours, in pgmpy | pyAgrum's | ours, through pyAgrum |")
    print("| --- " * 6 + "|")
    for file in args.networks:
        print(f"| {file.stem} | {' | '.join(compare(file, Path(folder)))} |", flush=True)
    print_speeds(args.timed, Path(folder))
