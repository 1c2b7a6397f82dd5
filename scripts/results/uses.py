"""The tables of classifiers, completion and belief networks, with settings from validation data."""

import statistics
from itertools import product
from pathlib import Path

import numpy as np
from boltzmann import ACCURACY_SHARED, feature_training
from lab import NAMES, Lab, Result, Table

PRETRAINED = Path(__file__).parents[2] / "examples/pretrained/fashion-mnist.pt"
MANY = "--dropout 0.1 --label-smoothing 0.1 --mean-field-steps 2 --learning-rate 0.004"
FEW = "--label-smoothing 0.2"
FOR_FEW = f"--layers 1000,300 {ACCURACY_SHARED} --epochs 35 --learning-rate 0.25"
# By data, layers and labels: the trained start's options and, if they differ, the random one's.
FINETUNING = {
    ("mnist", "500,500", 60000): (f"{MANY} --epochs 40 --input-dropout 0.25",),
    ("fashion", "500,500", 60000): (f"{MANY} --epochs 25 --input-dropout 0.1",),
    ("mnist", "1000,300", 1000): (
        f"{FEW} --epochs 60 --input-dropout 0.2 --learning-rate 0.01 --dropout 0"
        " --mean-field-steps 12 --freeze 2",
        f"{FEW} --epochs 300 --input-dropout 0.5 --learning-rate 0.005 --dropout 0.1"
        " --mean-field-steps 2",
    ),
}


def finetune_table(lab: Lab) -> Table:
    def seeds(labels: int) -> range:
        return range(3 if labels < 60000 else 1)

    def start(cell: tuple[str, str, int], trained: bool) -> Result:
        data, layers, labels = cell
        training = FOR_FEW if labels < 60000 else feature_training(data, layers)
        return lab.train(data, training if trained else f"--layers {layers} --epochs 0")

    def score(cell: tuple[str, str, int], seed: int, trained: bool) -> Result:
        source = start(cell, trained)
        options = (
            f"{FINETUNING[cell][0 if trained else -1]} --validation 0 --tuning off --seed {seed}"
        )
        tuned = lab.run(["finetune", source["out"], *files[cell, seed]], options)
        rows, truth = lab.labelled(cell[0], "test")
        found = lab.run(["predict", tuned["out"], rows, "--labels", truth], "")
        return found | {"seconds": source["seconds"] + tuned["seconds"]}

    files = {
        (cell, seed): lab.some_labelled(cell[0], cell[2], seed)
        for cell in FINETUNING
        for seed in seeds(cell[2])
    }
    lab.each(start, product(FINETUNING, [True, False]))
    found = lab.each(score, [(*run, trained) for run in files for trained in (True, False)])
    table = [["data", "layers", "labels", "from a BNDBM", "from random weights", "seconds"]]
    for cell in FINETUNING:
        data, layers, labels = cell
        row = [NAMES[data], layers.replace(",", "-"), f"{labels:,}"]
        for trained in (True, False):
            scores = [found[cell, seed, trained]["accuracy"] for seed in seeds(labels)]
            each = f" ({', '.join(f'{one:.2f}' for one in scores)})" if len(scores) > 1 else ""
            row.append(f"{statistics.mean(scores):.2f}{each}")
        table.append([*row, f"{found[cell, 0, True]['seconds']:.0f}"])
    return table


def completion_table(lab: Lab) -> Table:
    table = [["data", "missing", "Gibbs", "mean-field", "column means"]]
    for data, gaps in [("fashion", "lower half"), ("mushrooms", "20% of cells")]:
        train, test = (lab.array(lab.rows(data, split)) for split in ("train", "test"))
        truth = test[:1000].reshape(1000, -1) / train.max()
        means = train.mean(0).ravel() / train.max()
        if data == "fashion":
            model, hidden = str(PRETRAINED), np.tile(np.arange(784) >= 392, (1000, 1))
        else:
            model, hidden = (
                lab.train(data, "")["out"],
                np.random.default_rng(0).random(truth.shape) < 0.2,
            )
        rows = lab.keep(f"{data}-gaps", np.where(hidden, np.nan, truth))
        guesses = [
            np.load(lab.run(["complete", model, rows], f"--method {method}")["out"])
            for method in ("gibbs", "mean-field")
        ]
        errors = [f"{((guess - truth) ** 2)[hidden].mean():.4f}" for guess in [*guesses, means]]
        table.append([NAMES.get(data, data), gaps, *errors])
    return table


def sbn_table(lab: Lab) -> Table:
    def halves(split: str) -> list[str]:
        images = lab.array(lab.rows("mnist", split))
        return [
            lab.keep(f"upper-{split}", images[:, :14]),
            "--targets",
            lab.keep(f"lower-{split}", images[:, 14:]),
        ]

    def evaluate(name: str) -> Result:
        train, test, options, _ = forms[name]
        model = lab.run(["train", *train], f"--model sbn {options} --tuning off")
        return model | lab.run(["evaluate", model["out"], *test], "--samples 1000")

    forms = {
        "generative, 200-200-200": (
            [lab.rows("mnist", "train")],
            [lab.rows("mnist", "test")],
            "--layers 200,200,200 --samples 5 --epochs 80",
            -92.6,
        ),
        "lower half given upper, 200-200": (
            halves("train"),
            halves("test"),
            "--layers 200,200 --epochs 50",
            -56.5,
        ),
    }
    table = [["network", "log-likelihood", "independent pixels", "published", "epochs", "seconds"]]
    for (name,), run in lab.each(evaluate, product(forms)).items():
        scores = [f"{run[key]:.2f}" for key in ("log_likelihood", "independent_log_likelihood")]
        table.append(
            [name, *scores, str(forms[name][3]), str(run["epochs"]), f"{run['seconds']:.0f}"]
        )
    return table
