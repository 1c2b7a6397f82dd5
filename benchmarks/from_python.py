"""Times training from Python beside the program that came with the package, on the same images.

The two take turns. Neither time includes the start of the process or the reading of the file.
"""

import argparse
import gzip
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
    parser.add_argument("images", help="28 x 28 images as gzipped IDX")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--turns", type=int, default=5)
    args = parser.parse_args()
    pixels = bytearray(gzip.decompress(Path(args.images).read_bytes())[16:])
    images = torch.frombuffer(pixels, dtype=torch.uint8).view(-1, 28, 28)
    theirs, ours = [], []
    with tempfile.TemporaryDirectory() as folder:
        program = [str(Path(sys.executable).with_name("bndbm")), "train", args.images, "--json"]
        program += ["--epochs", str(args.epochs), "--out", f"{folder}/model.pt"]
        for _ in range(args.turns):
            said = subprocess.run(program, capture_output=True, check=True).stdout
            theirs.append(json.loads(said)["seconds"])
            torch.manual_seed(0)
            start = time.perf_counter()
            model = bndbm.DBM([784, 500, 100]).fit(images, epochs=args.epochs, progress=True)
            ours.append(time.perf_counter() - start)
        saved = bndbm.load(f"{folder}/model.pt").state_dict()
    torch.testing.assert_close(model.state_dict(), saved, rtol=0, atol=0)
    python, own = statistics.median(ours), statistics.median(theirs)
    print(f"Python {python:.2f} s, the program {own:.2f} s: {python / own:.3f}, with equal tensors")


if __name__ == "__main__":
    main()
