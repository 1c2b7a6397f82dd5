"""Times the library and its baselines in one run, and prints the ratios as Markdown tables."""

import argparse
import gzip
import json
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import baselines
import scaling
import torch

STEP_GFLOP = 2.25
ROUNDS = 25
LETTERS = "ACDEFGHIKLMNPQRSTVWY-"
COMPARISONS = {
    "Eager PyTorch over BNDBM step": ("eager_step", "step"),
    "Dense floor over BNDBM step": ("dense_floor", "step"),
    "rbms over RBM PCD-1 step": ("rbms", "rbm_step"),
    "scikit-learn over RBM PCD-1 step": ("scikit_learn", "rbm_step"),
    "rbms over softmax RBM PCD-1 step": ("rbms_softmax", "softmax_step"),
    "Eager PyTorch over exact features of 10,000 rows": ("eager_features", "features"),
    "Eager PyTorch over narrow features": ("eager_features", "narrow_features"),
    "TorchScript over narrow features": ("script_features", "narrow_features"),
    "Eager PyTorch over those of a stronger model": ("eager_features", "narrow_strong_features"),
    "Eager PyTorch over narrow features of grey rows": ("eager_features", "narrow_grey_features"),
    "Eager PyTorch over features of one row": ("eager_one_row", "one_row"),
    "TorchScript over features of one row": ("script_one_row", "one_row"),
    "Eager PyTorch over 400 filters on 200 images": ("eager_filters", "filters"),
    "Two layers of 400 filters over one": ("two_layers_of_filters", "filters"),
    "BNDBM step over plain DBM step": ("step", "plain_step"),
    "BNDBM step, 1 thread over 2": ("step/one_thread", "step"),
    "BNDBM step, `narrow` off over on": ("wide_step", "step"),
}
AGAINST_REFERENCE = {
    "step": "784-500-100 step",
    "rbm_step": "RBM PCD-1 step",
    "softmax_step": "Softmax RBM PCD-1 step",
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
    program: Path,
    images: Path,
    device: str,
    only: str,
    rounds: int = ROUNDS,
    alignment: Path | None = None,
) -> dict[str, float]:
    flags = [f"repetitions={rounds}", "enable_random_interleaving", "format=json", f"filter={only}"]
    command = [str(program), *(f"--benchmark_{flag}" for flag in flags), str(images), device]
    command += [str(alignment)] if alignment else []
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return {
        run["run_name"].split("/min_time")[0]: run["real_time"]
        for run in report["benchmarks"]
        if run.get("aggregate_name") == "median"
    }


def figure(value: float) -> str:
    return f"{value:.{3 if value < 1 else 2}f}"


def print_table(heads: str, rows: list[tuple[str, float, float]]) -> None:
    print(f"\n| {heads} | ratio |\n| --- | ---: | ---: | ---: |")
    for name, first, second in rows:
        print(f"| {name} | {figure(first)} | {figure(second)} | {first / second:.2f} |")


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


def made_up_alignment(folder: Path) -> Path:
    """As large as the Kunitz family: mutated copies of 20 ancestors."""
    ancestors = torch.randint(len(LETTERS), (20, 53)).repeat(400, 1)
    is_mutated = torch.rand(ancestors.shape) < 0.4
    states = torch.where(is_mutated, torch.randint_like(ancestors, len(LETTERS)), ancestors)
    lines = ("".join(LETTERS[state] for state in row) for row in states.tolist())
    path = folder / "made_up.fasta"
    path.write_text("".join(f">{number}\n{line}\n" for number, line in enumerate(lines)))
    return path


def letters_of(alignment: Path) -> torch.Tensor:
    with (gzip.open if alignment.suffix == ".gz" else open)(alignment, "rt") as file:
        records = [record.partition("\n")[2] for record in ("\n" + file.read()).split("\n>")[1:]]
    codes = torch.tensor([list("".join(record.split()).encode()) for record in records])
    letters: torch.Tensor = torch.unique(codes, return_inverse=True)[1]
    return letters


def all_baselines(rows: torch.Tensor, model: Path, alignment: Path) -> dict[str, baselines.Work]:
    eager = baselines.EagerDbm(rows)
    script = torch.no_grad()(torch.jit.load(model).forward)
    return {
        "eager_step": baselines.after_one_epoch(eager.step, rows),
        "eager_features": lambda: eager.features(rows[:10000]),
        "eager_one_row": lambda: eager.features(rows[:1]),
        "script_features": lambda: script(rows[:10000]),
        "script_one_row": lambda: script(rows[:1]),
        "eager_filters": baselines.eager_filters(),
        "rbms": baselines.rbms_step(rows),
        "rbms_softmax": baselines.rbms_softmax_step(letters_of(alignment)),
        "scikit_learn": baselines.scikit_learn_step(rows),
    } | {f"torch_matmul_{size}": work for size, work in baselines.matmuls().items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bndbm_benchmarks")
    parser.add_argument("images", type=Path, help="28 x 28 images as gzipped IDX")
    parser.add_argument("alignment", type=Path, nargs="?", help="FASTA; by default a made-up one")
    args = parser.parse_args()
    torch.set_num_threads(2)
    torch.manual_seed(0)
    rows = binary_rows(args.images)
    bndbm = args.program.with_name("bndbm")

    with tempfile.TemporaryDirectory() as folder:
        alignment = args.alignment or made_up_alignment(Path(folder))
        model = Path(folder, "model.pt")
        train = [bndbm, "train", args.images, "--epochs", "1", "--binarize", "none", "--out", model]
        subprocess.run(train, check=True, capture_output=True)
        works = all_baselines(rows, model, alignment)
        before = time_baselines(works, "cpu")
        ms = time_library(args.program, args.images, "cpu", ".", alignment=alignment)
        after = time_baselines(works, "cpu")
    ms |= {name: min(before[name], after[name]) for name in works}
    rates = [2e-9 * int(name.split("_")[-1]) ** 3 / ms[name] for name in ms if "matmul" in name]
    ms["dense_floor"] = STEP_GFLOP / max(rates)

    print(f"Instruction set: {torch.backends.cpu.get_cpu_capability()}.", end=" ")
    print(f"Alignment: {alignment.name}.")
    print_table(
        "comparison | first, ms | second, ms",
        [(text, ms[first], ms[second]) for text, (first, second) in COMPARISONS.items()],
    )
    print_against_reference(ms)
    print_table("one core busy | default threads, s | one thread, s", scaling.crowded(bndbm, rows))
    print_table("work | 600,000 rows | 60,000 rows", scaling.compare(bndbm, rows))
    if shutil.which("mpirun"):
        scaling.print_ranks(bndbm, rows)


if __name__ == "__main__":
    main()
