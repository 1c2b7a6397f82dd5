"""The tables of typed columns and of alignments, with default settings."""

import csv
import gzip
from itertools import product
from pathlib import Path

import numpy as np
from lab import Array, Lab, Result, Table
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score

# With the columns that are left out.
TABLES = {"adult.train": "", "california": "", "diamonds": "", "titanic": "deck", "mpg": "name"}
FAMILIES = {"kunitz": "Kunitz domain", "ww": "WW domain", "rf00379": "RNA RF00379"}
SEEDS = range(3)


def cells_in(text: str) -> Array:
    return np.array(list(csv.reader(text.splitlines(), skipinitialspace=True)), dtype=object)


def table_scores(lab: Lab, name: str, seed: int) -> Result:
    cells = cells_in(gzip.decompress(Path(lab.args.csv, f"{name}.csv.gz").read_bytes()).decode())
    cells = cells[:, cells[0] != TABLES[name]]
    random = np.random.default_rng(0)
    rows = random.permutation(cells[1:][~np.isin(cells[1:], ["", "?"]).any(1)])[:8000]
    train, test = np.split(rows, [len(rows) * 4 // 5])
    hidden = random.random(test.shape) < 0.2
    paths = [str(lab.args.work / f"{name}-{seed}-{part}.csv") for part in ("train", "holed")]
    for path, part in zip(paths, [train, np.where(hidden, "NA", test)], strict=True):
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows([cells[0], *part])
    model = lab.run(["train", paths[0]], f"--seed {seed}")
    are_numbers = np.array([cell.lstrip("-").replace(".", "").isdigit() for cell in train[0]])

    def coded(part: Array) -> Array:
        columns = zip(part.T, rows.T, are_numbers, strict=True)
        return np.column_stack(
            [own if plain else np.searchsorted(np.unique(all), own) for own, all, plain in columns]
        ).astype(float)

    def written(command: list[str], options: str = "") -> Array:
        out = lab.run(command, f"{options} --seed {seed}", ".csv")["out"]
        return coded(cells_in(Path(out).read_text())[1:])

    known, truth = coded(train), coded(test)

    def errors(filled: Array) -> list[float]:
        squares = ((filled - truth) / known.std(0))[hidden & are_numbers] ** 2
        return [np.sqrt(squares.mean()), (filled != truth)[hidden & ~are_numbers].mean()]

    def auc(drawn: Array) -> float:
        judge, is_real = HistGradientBoostingClassifier(), np.repeat([0, 1], len(truth))
        return float(
            cross_val_score(judge, np.vstack([drawn, truth]), is_real, scoring="roc_auc").mean()
        )

    modes = [
        values[counts.argmax()]
        for values, counts in (np.unique(one, return_counts=True) for one in known.T)
    ]
    ours = errors(written(["complete", model["out"], paths[1]]))
    means = errors(np.where(are_numbers, known.mean(0), modes))
    drawn = written(["sample", model["out"]], f"--count {len(test)}")
    shuffled = random.permuted(known, axis=0)[: len(test)]
    scores = [ours[0], means[0], ours[1], means[1], auc(drawn), auc(shuffled)]
    return {"scores": scores, "seconds": model["seconds"]}


def tables_table(lab: Lab) -> Table:
    found = lab.each(lambda name, seed: table_scores(lab, name, seed), product(TABLES, SEEDS))
    table = [
        ["table", "numbers", "by means", "categories", "by modes", "AUC", "shuffled", "seconds"]
    ]
    for name in TABLES:
        scores = np.mean([found[name, seed]["scores"] for seed in SEEDS], 0)
        table.append(
            [name.split(".")[0], *(f"{x:.3f}" for x in scores), f"{found[name, 0]['seconds']:.0f}"]
        )
    return table


def letters_in(text: str) -> Array:
    return np.array([list("".join(record.splitlines()[1:])) for record in text.split("\n>")])


def pair_covariances(letters: Array, alphabet: Array, *, weighted: bool) -> Array:
    """Of each two letters at different places."""
    hot = (letters[:, :, None] == alphabet).reshape(len(letters), -1).astype(np.float32)
    weights = None
    if weighted:
        least = 0.8 * letters.shape[1] - 1e-6
        weights = 1 / np.concatenate(
            [(part @ hot.T >= least).sum(1) for part in np.array_split(hot, 20)]
        )
    places = np.arange(hot.shape[1]) // len(alphabet)
    return np.asarray(np.cov(hot.T, aweights=weights)[places[:, None] < places])


def family_row(lab: Lab, name: str) -> Result:
    letters = letters_in(
        gzip.decompress(Path(lab.args.fasta, f"{name}.fasta.gz").read_bytes()).decode()
    )
    test, train = np.split(np.random.default_rng(0).permutation(letters), [len(letters) // 10])
    paths = [lab.args.work / f"{name}-{part}.fasta" for part in ("train", "test")]
    for path, part in zip(paths, [train, test], strict=True):
        path.write_text("".join(f">s\n{''.join(row)}\n" for row in part))
    model = lab.run(["train", str(paths[0])], "")
    scores = lab.run(["evaluate", model["out"], str(paths[1])], "--temperatures 2000")
    out = lab.run(["sample", model["out"]], f"--count {len(train)}", ".fasta")["out"]
    alphabet = np.unique(letters)
    whole, *halves = (
        pair_covariances(part, alphabet, weighted=True)
        for part in [train, *np.array_split(train, 2)]
    )
    drawn = pair_covariances(letters_in(Path(out).read_text()), alphabet, weighted=False)
    contacts = ""
    if (path := Path(lab.args.fasta, f"{name}-contacts.csv")).exists():
        known = {tuple(pair) for pair in cells_in(path.read_text())}
        pairs = cells_in(Path(lab.run(["couplings", model["out"]], "", ".csv")["out"]).read_text())
        hits = [(i, j) in known for i, j, _ in pairs[1:] if int(j) - int(i) >= 5]
        contacts = f"{np.mean(hits[: letters.shape[1]]):.0%} (of all pairs: {np.mean(hits):.0%})"
    likelihoods = (f"{scores[key]:.1f}" for key in ("log_likelihood", "independent_log_likelihood"))
    fits = (f"{np.corrcoef(pair)[0, 1]:.2f}" for pair in ([drawn, whole], halves))
    return {"row": [FAMILIES[name], *likelihoods, *fits, contacts, f"{model['seconds']:.0f}"]}


def families_table(lab: Lab) -> Table:
    found = lab.each(lambda name: family_row(lab, name), product(FAMILIES))
    head = ["family", "log-likelihood", "independent", "samples", "halves", "contacts", "seconds"]
    return [head, *(one["row"] for one in found.values())]
