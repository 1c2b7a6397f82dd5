"""Times this build beside another, such as the last release's, and prints a Markdown table.

The two take turns, so that a machine's drift meets both alike.
"""

import argparse
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from run import time_library


def time_reading(build: Path, folder: Path) -> dict[str, float]:
    """Milliseconds of a run that reads and checks a large file, and takes no step."""
    times = {}
    for path in sorted(folder.glob("*_file.*")):
        command = [f"{build}/bin/bndbm", "train", str(path), "--layers", "1", "--epochs", "0"]
        rounds = []
        for _ in range(3):
            start = time.perf_counter()
            subprocess.run([*command, "--out", f"{folder}/m.pt"], check=True, capture_output=True)
            rounds.append(1000 * (time.perf_counter() - start))
        times[f"read {path.name}"] = min(rounds)
    return times


def write_files(folder: Path) -> None:
    grey = np.random.default_rng(0).random((500_000, 200), dtype=np.float32)
    names = ",".join(f"c{column}" for column in range(200))
    np.save(folder / "float_file.npy", grey)
    np.save(folder / "byte_file.npy", (grey * 256).astype(np.uint8))
    np.savetxt(
        folder / "binary_file.csv", grey[:50_000] > 0.5, "%d", ",", header=names, comments=""
    )
    np.savetxt(folder / "grey_file.csv", grey[:20_000], "%.4f", ",")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("builds", type=Path, nargs=2, help="this build's folder, and the other's")
    parser.add_argument("images", type=Path, help="28 x 28 images as gzipped IDX")
    parser.add_argument("--only", default=".", help="a pattern for the library's workloads")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    times: dict[tuple[str, Path], list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder))
        for build in args.builds * args.turns:
            program = build / "bin/bndbm_benchmarks"
            found = time_library(program, args.images, "cpu", args.only, rounds=5)
            for name, value in (found | time_reading(build, Path(folder))).items():
                times[name, build].append(value)
    print("| work | this build, ms | the other, ms | ratio |\n| --- | ---: | ---: | ---: |")
    for name in sorted({name for name, _ in times}):
        ours, other = (statistics.median(times[name, build]) for build in args.builds)
        print(f"| {name} | {ours:.2f} | {other:.2f} | {ours / other:.2f} |")


if __name__ == "__main__":
    main()
