"""The tables of runs that tune themselves, on binary tables."""

from itertools import product

from lab import TABULAR, Lab, Result, Table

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
