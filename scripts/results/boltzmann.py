"""The tables of the Boltzmann machines. All settings were chosen on validation data."""

import statistics
from itertools import product

from lab import NAMES, Lab, Result, Table

ACCURACY_SETTINGS = {
    ("mnist", "500,100"): "--epochs 40",
    ("mnist", "500,500"): "--epochs 15",
    ("fashion", "500,100"): "--epochs 15 --binarize none",
    ("fashion", "500,500"): "--epochs 15 --weight-decay 0.0005",
    ("caltech", "500,100"): "--epochs 50",
    ("caltech", "500,500"): "--epochs 50",
}
# A centered model is better when it stops sooner on these.
CENTERED_SETTINGS = {("mnist", "500,100"): "--epochs 15", ("mnist", "500,500"): "--epochs 6"}
ACCURACY_SHARED = "--gibbs-steps 3 --mean-field-steps 6"
LIKELIHOOD_SETTINGS = {
    "mnist": "--layers 500,100 --epochs 50 --mean-field-steps 4",
    "caltech": "--layers 500,20 --epochs 200 --mean-field-steps 5 --weight-decay 0.0003",
    "dna": "--model centered --recipe exact --layers 200,20 --weight-std 0.05 --epochs 800"
    " --gibbs-steps 3 --mean-field-steps 3 --learning-rate 0.3 --weight-decay 0.003",
    "mushrooms": "--model centered --recipe exact --layers 100,10 --epochs 300 --gibbs-steps 30"
    " --mean-field-steps 3 --learning-rate 0.1 --weight-decay 0.0005",
}
NARROW = list(product(["mnist", "caltech"], ["16", "16,50", "10,50,6"]))


def some_test_rows(lab: Lab) -> dict[str, str]:
    return {
        data: lab.keep(f"{data}-some", lab.array(lab.rows(data, "test"))[:500])
        for data, _ in NARROW
    }


def ladder_table(lab: Lab) -> Table:
    def run(seed: int) -> Result:
        options = f"--layers 16 --negative-phase trajectory --seed {seed}"
        trained = lab.train("caltech", options, tuning=True)["out"]
        return lab.run(["evaluate", trained, rows], "--method exact --samples 1")

    rows = some_test_rows(lab)["caltech"]
    misses = (
        f"{one['trajectory_log_z'] - one['log_z']:+.2f} ± {one['trajectory_log_z_error']:.2f}"
        for one in lab.each(run, product(range(5))).values()
    )
    return [["error of log Z, seeds 0 to 4"], [", ".join(misses)]]


def ais_table(lab: Lab) -> Table:
    short = [f"--method ais --chains 100 --temperatures 1000 --seed {seed}" for seed in range(20)]

    def evaluate(model: tuple[str, str], options: str) -> Result:
        data, layers = model
        trained = lab.train(data, f"--layers {layers}")["out"]
        return lab.run(["evaluate", trained, some_rows[data]], f"{options} --samples 1")

    some_rows = some_test_rows(lab)
    found = lab.each(evaluate, product(NARROW, ["--method exact"]))
    found |= lab.each(evaluate, product(NARROW, ["--method ais", *short]))
    head = ["exact log Z", "default run", "short runs: mean", "worst", "within 1 s.e.", "within 2"]
    table = [["data", "layers", *head]]
    for model in NARROW:
        truth = found[model, "--method exact"]["log_z"]
        errors = [found[model, s]["log_z"] - truth for s in short]
        misses = [
            abs(e) / found[model, s]["log_z_error"] for e, s in zip(errors, short, strict=True)
        ]
        usual = found[model, "--method ais"]
        figures = [
            f"{truth:.2f}",
            f"{usual['log_z'] - truth:+.2f} ± {usual['log_z_error']:.2f}",
            f"{statistics.mean(errors):+.2f}",
            f"{max(errors, key=abs):+.2f}",
        ]
        covered = [str(sum(miss < limit for miss in misses)) for limit in (1, 2)]
        table.append([NAMES[model[0]], model[1].replace(",", "-"), *figures, *covered])
    return table


def paper_table(lab: Lab) -> Table:
    published, seeds = {"dbm": 19.77, "centered": 54.70, "bndbm": 59.45}, range(3)

    def probe(model: str, seed: int) -> Result:
        training = f"--model {model} --recipe paper --epochs 500 --seed {seed}"
        return lab.probe(
            "caltech", training, f"--seed {seed}" if model == "dbm" else "--no-controls"
        )

    def summary(model: str, key: str) -> list[str]:
        values = [found[model, seed][key] for seed in seeds]
        return [", ".join(f"{value:.2f}" for value in values), f"{statistics.mean(values):.2f}"]

    found = lab.each(probe, product(published, seeds))
    table = [["model", "seeds 0, 1, 2", "mean", "published", "seconds"]]
    for model, figure in published.items():
        seconds = statistics.median(found[model, seed]["seconds"] for seed in seeds)
        table.append([f"`{model}`", *summary(model, "accuracy"), f"{figure:.2f}", f"{seconds:.0f}"])
    return [*table, ["untrained control", *summary("dbm", "untrained_accuracy"), "", ""]]


def feature_training(data: str, layers: str, model: str = "bndbm") -> str:
    """The options that train a model of the accuracy table."""
    settings = ACCURACY_SETTINGS | (CENTERED_SETTINGS if model == "centered" else {})
    return f"--model {model} --layers {layers} {ACCURACY_SHARED} {settings[data, layers]}"


def accuracy_table(lab: Lab) -> Table:
    published = [
        "93.81, 95.37",
        "96.50, 96.80",
        "76.26, 81.66",
        "78.75, 84.70",
        "59.45, 65.63",
        "66.80, 69.20",
    ]

    def probe(cell: tuple[str, str], model: str) -> Result:
        training = feature_training(*cell, model)
        return lab.probe(cell[0], training, "" if model == "bndbm" else "--no-controls")

    found = lab.each(probe, product(ACCURACY_SETTINGS, ["bndbm", "centered"]))
    table = [
        [
            "data",
            "layers",
            "BNDBM",
            "centered",
            "untrained",
            "raw input",
            "paper: plain, pretrained",
            "epochs",
            "seconds",
        ]
    ]
    for (data, layers), figures in zip(ACCURACY_SETTINGS, published, strict=True):
        ours, centered = found[(data, layers), "bndbm"], found[(data, layers), "centered"]
        scores = [
            ours["accuracy"],
            centered["accuracy"],
            ours["untrained_accuracy"],
            ours["raw_accuracy"],
        ]
        cost = [str(ours["epochs"]), f"{ours['seconds']:.0f}"]
        table.append(
            [NAMES[data], layers.replace(",", "-"), *(f"{s:.2f}" for s in scores), figures, *cost]
        )
    return table


def likelihood_table(lab: Lab) -> Table:
    published = {"mnist": -84.62, "caltech": -118.8, "dna": -89.81, "mushrooms": -15.24}
    found = lab.each(
        lambda data, training: lab.evaluate(
            data, training, "--method ais --chains 100 --temperatures 20000"
        ),
        LIKELIHOOD_SETTINGS.items(),
    )
    table = [
        [
            "data",
            "bound, forward AIS",
            "bound, reverse AIS",
            "effective chains",
            "likelihood",
            "independent",
            "published",
            "seconds",
        ]
    ]
    for (data, _), run in found.items():
        table.append(
            [
                NAMES.get(data, data),
                f"{run['bound']:.2f} ± {run['log_z_error']:.2f}",
                f"{run['reverse_bound']:.2f} ± {run['reverse_log_z_error']:.2f}",
                f"{run['effective_samples']:.0f}, {run['reverse_effective_samples']:.0f}",
                f"{run['log_likelihood']:.2f}",
                f"{run['independent_log_likelihood']:.2f}",
                str(published[data]),
                f"{run['seconds']:.0f}",
            ]
        )
    return table
