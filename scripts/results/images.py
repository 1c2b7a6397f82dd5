"""The tables of convolutional models."""

from itertools import product
from pathlib import Path

import numpy as np
from lab import NAMES, Lab, Result, Table

SHIPPED = "--layers 1600"
SCORES = ["accuracy", "untrained_accuracy", "raw_accuracy"]


def labelled(lab: Lab, data: str, split: str, count: int = 0, seed: int = 0) -> list[str]:
    """All images of a split, or a random `count` of them, and their labels."""
    if data != "cifar":
        return lab.some_labelled(data, count, seed) if count else lab.labelled(data, split)
    whole = Path(lab.args.cifar, split).resolve()
    some = lab.args.work / f"cifar-{count}-{seed}"
    if count and not some.exists():
        files = sorted(whole.glob("*/*"))
        for number in np.random.default_rng(seed).permutation(len(files))[:count]:
            link = some / files[number].relative_to(whole)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(files[number])
    return [str(some if count else whole), "-"]


def model_of(lab: Lab, data: str, options: str) -> str:
    return str(lab.run(["train", labelled(lab, data, "train")[0]], f"--patch 6 {options}")["out"])


def probes_table(lab: Lab) -> Table:
    def probe(source: str, training: str, data: str, count: int, options: str) -> Result:
        splits = labelled(lab, data, "train", count) + labelled(lab, data, "test")
        return lab.run(["probe", model_of(lab, source, training), *splits], options)

    counts = [1000, 10000, 0]
    cases = [("cifar", "", "cifar", count, "") for count in counts]
    cases += [("fashion", "", "fashion", 0, "")]
    cases += [("cifar", SHIPPED, data, 1000, "") for data in ("mnist", "fashion")]
    others = ["--layers 800", "--layers 400,400", SHIPPED]
    cases += [("cifar", one, "cifar", count, "--no-controls") for one in others for count in counts]
    cases += [("cifar", SHIPPED, "cifar", count, "--no-controls --mirror") for count in counts[:2]]
    cases += [("fashion", "--layers 400,400", "fashion", 0, "--no-controls")]
    for case in cases:
        labelled(lab, case[2], "train", case[3])
    lab.each(lambda *case: {"out": model_of(lab, *case)}, {case[:2] for case in cases})
    names = NAMES | {"cifar": "CIFAR-10"}
    table = [["trained on", "options", "probed on", "labels", "model", "random filters", "pixels"]]
    for (source, training, data, count, options), found in lab.each(probe, cases).items():
        flags = f"{training} {options.removeprefix('--no-controls')}".split()
        row = [names[source], f"`{' '.join(flags)}`" if flags else "", names[data]]
        row += [f"{count:,}" if count else "all"]
        table.append(row + [f"{found[key]:.1f}" if key in found else "" for key in SCORES])
    return table


def tuned_table(lab: Lab) -> Table:
    def run(training: str, options: str) -> Result:
        tuned = lab.run(["finetune", model_of(lab, "cifar", training), *train], options)["out"]
        return lab.run(["predict", tuned, labelled(lab, "cifar", "test")[0]], "")

    train = labelled(lab, "cifar", "train", 1000)
    starts, ways = ["", "--epochs 0"], ["", "--validation 0 --epochs 15"]
    lab.each(lambda start: {"out": model_of(lab, "cifar", start)}, product(starts))
    found = lab.each(run, product(starts, ways))
    return [["`finetune` with", "from the trained model", "from random filters"]] + [
        [f"`{way}`" if way else "defaults", *(f"{found[s, way]['accuracy']:.1f}" for s in starts)]
        for way in ways
    ]
