"""Times training from Python beside the program that came with the package, on the same images.

The two take turns. The program's time is the one that it reports, without its start and reading.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

import bndbm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", help="28 x 28 images as IDX or NPY")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    theirs, ours = [], []
    with tempfile.TemporaryDirectory() as folder:
        program = [str(Path(sys.executable).with_name("bndbm")), "train", args.images, "--json"]
        program += ["--epochs", str(args.epochs), "--out", f"{folder}/model.pt"]
        for _ in range(args.turns):
            said = subprocess.run(program, capture_output=True, check=True).stdout
            theirs.append(json.loads(said)["seconds"])
            torch.manual_seed(0)
            start = time.perf_counter()
            model = bndbm.DBM([784, 500, 100]).fit(args.images, epochs=args.epochs, progress=True)
            ours.append(time.perf_counter() - start)
        saved = bndbm.load(f"{folder}/model.pt").state_dict()
    torch.testing.assert_close(model.state_dict(), saved, rtol=0, atol=0)
    python, own = statistics.median(ours), statistics.median(theirs)
    print(f"Python {python:.2f} s, the program {own:.2f} s: {python / own:.3f}, with equal tensors")


if __name__ == "__main__":
    main()
