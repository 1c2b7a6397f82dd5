"""The tables of runs that tune themselves."""

from itertools import product

import numpy as np
from lab import TABULAR, Lab, Result, Table
from sklearn import cluster, datasets, decomposition, pipeline

# The best of Germain et al. (2015) and Peharz et al. (2019), and for genomes that of sriramlab/GPC.
PUBLISHED = [-5.99, -38.67, -54.73, -21.72, -79.06, -240.94, -9.55, -391.2]


def tested(lab: Lab, data: str, model: Result, options: str) -> Result:
    """With the lowest likelihood that any of the estimates of log Z gives."""
    found = lab.run(["evaluate", model["out"], lab.rows(data, "test")], options)
    highest = max(found[key] for key in ("log_z", "reverse_log_z", "ais_log_z") if key in found)
    chosen = {key: model.get(key) for key in ("layers", "negative_phase")}
    return found | chosen | {"lowest": found["log_likelihood"] + found["log_z"] - highest}


def auto_table(lab: Lab) -> Table:
    def run(data: str) -> Result:
        model = lab.train(data, "--layers auto", tuning=True)
        return tested(lab, data, model, "--chains 100 --temperatures 3000")

    found = lab.each(run, product(TABULAR))
    table = [["data", "log-likelihood", "independent", "published", "layers", "negative phase"]]
    for data, published in zip(TABULAR, PUBLISHED, strict=True):
        one = found[data,]
        figures = (
            f"{x:.2f}" for x in (one["lowest"], one["independent_log_likelihood"], published)
        )
        table.append([data, *figures, "-".join(map(str, one["layers"])), one["negative_phase"]])
    return table


def genomes_table(lab: Lab) -> Table:
    rows = lab.array(lab.rows("genomes", "train"))
    clusters = pipeline.make_pipeline(
        decomposition.PCA(4, random_state=0), cluster.KMeans(4, n_init=10, random_state=0)
    ).fit(rows)

    def run(flags: str, seed: int) -> Result:
        model = lab.train("genomes", flags + (f" --seed {seed}" if seed else ""), tuning=True)
        drawn = np.load(lab.run(["sample", model["out"]], "--count 2000", ".npy")["out"])
        real, own = (np.eye(4)[clusters.predict(x.astype(float))].mean(0) for x in (rows, drawn))
        found = tested(lab, "genomes", model, "--chains 100 --temperatures 3000 --samples 5")
        return found | {"share": np.abs(own - real).max()}

    flags, seeds = ["--layers auto", ""], range(5)
    found = lab.each(run, product(flags, seeds))
    table = [["flags", "log-likelihood, seeds 0 to 4", "largest error of a share"]]
    for own in flags:
        cells = (
            ", ".join(f"{found[own, seed][key]:.{digits}f}" for seed in seeds)
            for key, digits in (("lowest", 1), ("share", 2))
        )
        table.append([f"`{own}`" if own else "none", *cells])
    return table


def small_table(lab: Lab) -> Table:
    def halves(name: str, seed: int) -> list[list[str]]:
        """The files of the training and the test rows, each with that of their targets."""
        rows, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        order = np.random.default_rng(seed).permutation(len(rows))
        sides = {"x": rows / (16 if name == "digits" else 1), "y": targets[:, None]}
        return [
            [lab.keep(f"{name}-{seed}-{half}-{side}", sides[side][part]) for side in sides]
            for half, part in enumerate(np.split(order, [len(rows) * 7 // 10]))
        ]

    def digits(seed: int) -> Result:
        train, test = halves("digits", seed)
        model = lab.run(["train", train[0]], f"--seed {seed}")["out"]
        return lab.run(["probe", model, *train, *test], "")

    def diabetes(seed: int) -> Result:
        train, test = ([x, "--targets", y] for x, y in halves("diabetes", seed))
        model = lab.run(["train", *train], f"--model gaussian --seed {seed}")["out"]
        return lab.run(["evaluate", model, *test], "")

    found = lab.each(lambda work, seed: work(seed), product([digits, diabetes], range(3)))
    table = [["measure", "seeds 0, 1, 2"]]
    for work, key, title in [
        (digits, "accuracy", "digits: probe of the top layer"),
        (digits, "untrained_accuracy", "the untrained control"),
        (digits, "raw_accuracy", "the pixels"),
        (diabetes, "log_likelihood", "diabetes: log-likelihood of `--model gaussian`"),
        (diabetes, "independent_log_likelihood", "one Gaussian"),
    ]:
        table.append([title, ", ".join(f"{found[work, seed][key]:.2f}" for seed in range(3))])
    return table


def defaults_table(lab: Lab) -> Table:
    def run(data: str, rows: int | None, layers: str) -> Result:
        model = lab.run(["train", files[data, rows]], layers)
        return tested(lab, data, model, "--chains 32 --temperatures 500 --samples 5")

    counts, sizes = [None, 400], ["", "--layers 200,200"]
    files = {
        (data, rows): lab.keep(f"{data}-{rows}", lab.array(lab.rows(data, "train"))[:rows] > 0)
        for data, rows in product(TABULAR, counts)
    }
    found = lab.each(run, product(TABULAR, counts, sizes))
    table = [
        ["data", "500-100", "200-200", "independent", "400 rows: 500-100", "200-200", "independent"]
    ]
    for data in TABULAR:
        row = [data]
        for rows in counts:
            runs = [found[data, rows, layers] for layers in sizes]
            control = max(one["independent_log_likelihood"] for one in runs)
            row += [*(f"{one['lowest']:.1f}" for one in runs), f"{control:.1f}"]
        table.append(row)
    return table
