"""The tables of default models with few labels, and with rare ones."""

import csv
import gzip
from itertools import product
from pathlib import Path

import numpy as np
from boltzmann import ACCURACY_SHARED
from lab import NAMES, Lab, Result, Table
from typed import cells_in


def labels_table(lab: Lab) -> Table:
    def run(data: str, count: int, seed: int) -> Result:
        model = lab.train(data, "", tuning=True)["out"]
        train, test = files[data, count, seed], lab.labelled(data, "test")
        probes = [lab.run(["probe", model, *train, *test], f"--layer {layer}") for layer in (1, 2)]
        tuned = lab.run(["finetune", model, *train], f"--seed {seed}")["out"]
        found = lab.run(["predict", tuned, test[0], "--labels", test[1]], "")["accuracy"]
        scores = [found, probes[0]["raw_accuracy"], *(probe["accuracy"] for probe in probes)]
        return {"scores": scores}

    sets, counts, seeds = ["mnist", "fashion"], [100, 1000], range(3)
    files = {case: lab.some_labelled(*case) for case in product(sets, counts, seeds)}
    lab.each(lambda data: lab.train(data, "", tuning=True), product(sets))
    found = lab.each(run, files)
    table = [["data", "labels", "`finetune`", "pixels", "layer 1", "layer 2", "lead over the best"]]
    for data, count in product(sets, counts):
        scores = np.array([found[data, count, seed]["scores"] for seed in seeds])
        leads = ", ".join(f"{lead:+.1f}" for lead in scores[:, 0] - scores[:, 1:].max(1))
        table.append([NAMES[data], f"{count:,}", *(f"{x:.1f}" for x in scores.mean(0)), leads])
    return table


def rare_table(lab: Lab) -> Table:
    cells = cells_in(
        gzip.decompress(Path(lab.args.csv, "adult.train.csv.gz").read_bytes()).decode()
    )
    rows = np.random.default_rng(0).permutation(cells[1:])
    is_rich = rows[:, -1] == ">50K"
    rows = rows[~is_rich | (is_rich.cumsum() <= (~is_rich).sum() // 99)]
    rows = np.random.default_rng(1).permutation(rows)
    train, test = (str(lab.args.work / f"rare-{part}.csv") for part in ("train", "test"))
    for path, part in zip([train, test], np.array_split(rows, 2), strict=True):
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([cells[0], *part])
    label = f"--label-column {cells[0, -1]}"
    model = lab.run(["train", train], f"--ignore {cells[0, -1]}")["out"]

    def run(balance: str) -> Result:
        tuned = lab.run(["finetune", model, train, "-"], f"{label} --balance {balance}")["out"]
        return lab.run(["predict", tuned, test], label)

    table = [["`--balance`", "recall of the rare class", "accuracy"]]
    for (balance,), found in lab.each(run, product(["on", "off"])).items():
        recall = found["recall"][found["classes"].index(">50K")]
        table.append([balance, f"{recall:.1f}", f"{found['accuracy']:.2f}"])
    return table


def depth_table(lab: Lab) -> Table:
    def run(layers: str, pretraining: int, model: str) -> Result:
        options = f"--layers {layers} --model {model} --pretrain-epochs {pretraining}"
        trained = lab.run(["train", rows], f"{options} --epochs 20 {ACCURACY_SHARED}")["out"]
        probes = (
            lab.run(["probe", trained, *train, *lab.labelled("mnist", "test")], f"--layer {layer}")
            for layer in range(2, layers.count(",") + 2)
        )
        return {"probes": list(probes)}

    rows, train = lab.some_labelled("mnist", 10000, 0)[0], lab.some_labelled("mnist", 1000, 0)
    depths, pretrainings = ["500,200,100", "500,200,100,100"], [0, 5]
    found = lab.each(run, product(depths, pretrainings, ["bndbm", "centered"]))
    table = [["layers", "`--pretrain-epochs`", "BNDBM", "centered", "untrained"]]
    for layers, pretraining in product(depths, pretrainings):
        columns = [("bndbm", "accuracy"), ("centered", "accuracy"), ("bndbm", "untrained_accuracy")]
        cells = (
            ", ".join(f"{probe[key]:.1f}" for probe in found[layers, pretraining, model]["probes"])
            for model, key in columns
        )
        table.append([layers.replace(",", "-"), str(pretraining), *cells])
    return table
