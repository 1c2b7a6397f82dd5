"""Times the library on a GPU beside eager PyTorch, with and without PyTorch's CUDA graphs."""

import argparse
from pathlib import Path

import baselines
import run
import torch


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the built bndbm_benchmarks")
    parser.add_argument("images", type=Path, help="28 x 28 images as gzipped IDX")
    parser.add_argument("device", choices=["cuda", "cpu"], help="the CPU is for a rehearsal")
    args = parser.parse_args()
    rows = run.binary_rows(args.images).to(args.device)
    eager = baselines.EagerDbm(rows)
    works = {
        "Eager step": baselines.after_one_epoch(eager.step, rows),
        "Eager features of 10,000 rows": lambda: eager.features(rows[:10000]),
        "Eager features of one row": lambda: eager.features(rows[:1]),
    }
    ours = ["step", "features", "one_row"]
    only = "^(step|features|one_row)/"
    if args.device == "cuda":
        print(torch.cuda.get_device_name(), "with PyTorch", torch.__version__)
        works["Eager step as a CUDA graph"] = baselines.graphed_step(rows)
        ours.append("step")
        only = "-one_thread|matmul|wide_step|plain_step|grey"

    before = run.time_baselines(works, args.device, rounds=10)
    ms = run.time_library(args.program, args.images, args.device, only, rounds=7)
    after = run.time_baselines(works, args.device, rounds=10)
    run.print_table(
        "baseline | baseline, ms | bndbm, ms",
        [
            (name, min(before[name], after[name]), ms[key])
            for name, key in zip(works, ours, strict=True)
        ],
    )
    run.print_against_reference(ms)


if __name__ == "__main__":
    main()
