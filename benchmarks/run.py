"""Times the library and its baselines in one run, and prints the ratios as Markdown tables."""

import argparse
import gzip
import json
import shutil
import subprocess
import time
from collections import defaultdict
from pathlib import Path

import baselines
import scaling
import torch

STEP_GFLOP = 2.25
ROUNDS = 25
AGAINST_REFERENCE = {
    "step": "784-500-100 step",
    "rbm_step": "RBM PCD-1 step",
    "step_500_500": "784-500-500 step",
    "step_4096_2048_1024": "4096-2048-1024 step",
    "step_batch_10": "Step with 10 rows and 10 chains",
    "step_batch_1000": "Step with 1,000 rows and 1,000 chains",
    "grey_step": "Step on grey input",
    "features": "Features of 10,000 binary rows",
    "grey_features": "Features of 10,000 grey rows",
    "one_row": "Features of one row",
    "ais": "AIS with 100 chains and 1,000 temperatures",
}


def time_baselines(
    works: dict[str, baselines.Work], device: str, rounds: int = ROUNDS
) -> dict[str, float]:
    """Milliseconds a call in each baseline's best round, since a machine's speed drifts."""
    times = defaultdict(list)
    for _ in range(rounds):
        for name, work in works.items():
            start, calls = time.perf_counter(), 0
            while time.perf_counter() - start < 0.15:
                work()
                calls += 1
            if device != "cpu":
                torch.cuda.synchronize()
            times[name].append(1000 * (time.perf_counter() - start) / calls)
    return {name: min(values) for name, values in times.items()}


def time_library(
    program: Path, images: Path, device: str, only: str, rounds: int = ROUNDS
) -> dict[str, float]:
    flags = [f"repetitions={rounds}", "enable_random_interleaving", "format=json", f"filter={only}"]
    command = [str(program), *(f"--benchmark_{flag}" for flag in flags), str(images), device]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {
        run["run_name"].split("/min_time")[0]: run["real_time"]
        for run in report["benchmarks"]
        if run.get("aggregate_name") == "median"
    }


def print_table(heads: str, rows: list[tuple[str, float, float]]) -> None:
    print(f"\n| {heads} | ratio |\n| --- | ---: | ---: | ---: |")
    for name, first, second in rows:
        print(f"| {name} | {first:.2f} | {second:.2f} | {first / second:.2f} |")


def print_against_reference(ms: dict[str, float]) -> None:
    print_table(
        "work | reference kernels, ms | tuned kernels, ms",
        [
            (text, ms[f"{key}/reference"], ms[key])
            for key, text in AGAINST_REFERENCE.items()
            if key in ms
        ],
    )


def binary_rows(images: Path) -> torch.Tensor:
    pixels = bytearray(gzip.decompress(images.read_bytes())[16:])
    return (torch.frombuffer(pixels, dtype=torch.uint8).view(-1, 784) > 127).float()


def cpu_rows(ms: dict[str, float]) -> list[tuple[str, float, float]]:
    rates = [2e-9 * int(name.split("_")[-1]) ** 3 / ms[name] for name in ms if "matmul" in name]
    return [
        ("Dense floor over BNDBM step", STEP_GFLOP / max(rates), ms["step"]),
        ("scikit-learn over RBM PCD-1 step", ms["scikit_learn"], ms["rbm_step"]),
        ("rbms over RBM PCD-1 step", ms["rbms"], ms["rbm_step"]),
        ("BNDBM step over plain DBM step", ms["step"], ms["plain_step"]),
        ("BNDBM step, 1 thread over 2", ms["step/one_thread"], ms["step"]),
        ("BNDBM step, `narrow` off over on", ms["wide_step"], ms["step"]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bndbm_benchmarks")
    parser.add_argument("images", type=Path, help="28 x 28 images as gzipped IDX")
    args = parser.parse_args()
    torch.set_num_threads(2)
    torch.manual_seed(0)
    rows = binary_rows(args.images)

    eager = baselines.EagerDbm(rows)
    works = {
        "eager_step": baselines.after_one_epoch(eager.step, rows),
        "eager_features": lambda: eager.features(rows[:10000]),
        "eager_filters": baselines.eager_filters(),
        "rbms": baselines.rbms_step(rows),
        "scikit_learn": baselines.scikit_learn_step(rows),
    }
    works |= {f"torch_matmul_{size}": work for size, work in baselines.matmuls().items()}

    before = time_baselines(works, "cpu")
    ms = time_library(args.program, args.images, "cpu", ".")
    after = time_baselines(works, "cpu")
    ms |= {name: min(before[name], after[name]) for name in works}

    eager_rows = [
        ("Eager PyTorch over BNDBM step", ms["eager_step"], ms["step"]),
        ("Eager PyTorch over features of 10,000 rows", ms["eager_features"], ms["features"]),
        ("Eager PyTorch over 400 filters on 200 images", ms["eager_filters"], ms["filters"]),
        ("Two layers of 400 filters over one", ms["two_layers_of_filters"], ms["filters"]),
    ]
    print_table("comparison | first, ms | second, ms", eager_rows + cpu_rows(ms))
    print_against_reference(ms)
    print_table(
        "work | 600,000 rows | 60,000 rows", scaling.compare(args.program.with_name("bndbm"), rows)
    )
    if shutil.which("mpirun"):
        scaling.print_ranks(args.program.with_name("bndbm"), rows)


if __name__ == "__main__":
    main()
