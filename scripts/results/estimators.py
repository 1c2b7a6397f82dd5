"""The scikit-learn estimators on scikit-learn's own data. These need the Python package."""

from typing import Any

import numpy as np
from lab import Array, Lab, Table
from scipy.ndimage import shift
from sklearn import datasets
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

NAMES = ["wine", "breast_cancer", "digits"]


def splits(name: str) -> list[list[Array]]:
    rows, labels = getattr(datasets, f"load_{name.removeprefix('shifted ')}")(return_X_y=True)
    if name.startswith("shifted"):
        moves = [(0, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
        moved = [shift(rows.reshape(-1, 8, 8), move, order=0) for move in moves]
        rows, labels = np.concatenate(moved).reshape(-1, 64), np.tile(labels, len(moves))
    return [train_test_split(rows, labels, test_size=0.2, random_state=seed) for seed in range(3)]


def classifiers(seed: int) -> dict[str, Any]:
    import bndbm

    rbm = BernoulliRBM(100, learning_rate=0.06, n_iter=10, random_state=seed)
    after_rbm = LogisticRegression(C=6000, solver="newton-cg")
    return {
        "`DBMTransformer`": make_pipeline(
            bndbm.DBMTransformer(random_state=seed), LogisticRegression()
        ),
        "`DBMClassifier`": bndbm.DBMClassifier(random_state=seed),
        "`BernoulliRBM`": make_pipeline(MinMaxScaler(clip=True), rbm, after_rbm),
        "standardized columns": make_pipeline(StandardScaler(), LogisticRegression()),
    }


def accuracy_table(_lab: Lab) -> Table:
    table = [["data", *classifiers(0)]]
    for name in [*NAMES, "shifted digits"]:
        scores = [
            [one.fit(train, labels).score(test, truth) for one in classifiers(seed).values()]
            for seed, (train, test, labels, truth) in enumerate(splits(name))
        ]
        table.append([name, *(f"{100 * mean:.1f}" for mean in np.mean(scores, 0))])
    return table


def imputer_table(_lab: Lab) -> Table:
    import bndbm

    table = [["data", "`DBMImputer`", "`KNNImputer`", "column means"]]
    for name in NAMES:
        errors = []
        for seed, (train, test, _, _) in enumerate(splits(name)):
            train, test = map(StandardScaler().fit(train).transform, (train, test))
            hidden = np.random.default_rng(seed).random(test.shape) < 0.2
            imputers = bndbm.DBMImputer(random_state=seed), KNNImputer(), SimpleImputer()
            filled = [one.fit(train).transform(np.where(hidden, np.nan, test)) for one in imputers]
            errors.append([np.abs(guess - test)[hidden].mean() for guess in filled])
        table.append([name, *(f"{mean:.3f}" for mean in np.mean(errors, 0))])
    return table
