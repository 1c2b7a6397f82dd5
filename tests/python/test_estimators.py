import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

from bndbm import DBMClassifier, DBMImputer, DBMTransformer

QUICK = {"layers": [8], "epochs": 3, "options": {"gibbs_steps": 1, "chains": 10}}
ESTIMATORS = [DBMTransformer(**QUICK), DBMClassifier(**QUICK), DBMImputer(**QUICK)]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS[::2], ids=["transformer", "imputer"])
@pytest.mark.parametrize(
    "check",
    [
        "check_dataframe_column_names_consistency",
        "check_get_feature_names_out_error",
        "check_global_output_transform_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
    ],
)
def test_passes_the_checks_of_names(estimator, check):
    getattr(estimator_checks, check)(type(estimator).__name__, estimator)


def test_a_frame_of_any_cells_is_filled_described_and_classified(pets, random):
    pets = pets.set_axis(random.permutation(300) + 1000).astype({"kind": "category"})
    gappy = pets.assign(kind=pets["kind"].mask(random.random(300) < 0.2))
    settings = {"layers": [16], "epochs": 150, "random_state": 0}
    imputer = pickle.loads(pickle.dumps(DBMImputer(**settings).fit(gappy)))
    filled, is_gap = imputer.transform(gappy), gappy["kind"].isna()
    pd.testing.assert_frame_equal(filled[~is_gap], pets[~is_gap])
    # The commonest kind would be right for about a third of them.
    assert (filled["kind"] == pets["kind"])[is_gap].mean() > 0.85

    features = DBMTransformer(**settings).set_output(transform="pandas").fit_transform(gappy)
    assert features.index.equals(pets.index) and features.columns[-1] == "dbmtransformer15"
    rest = gappy.drop(columns="walks")
    assert DBMClassifier(**settings).fit(rest, pets["walks"]).score(rest, pets["walks"]) > 0.95


def test_imputed_numbers_beat_the_mean(random):
    x = random.exponential(100, 500)
    table = np.stack([np.arange(500), x, np.sqrt(x) + random.normal(0, 0.5, 500)], 1)
    gappy = table.copy()
    gappy[::5, 2] = np.nan
    filled = DBMImputer([16], epochs=150, random_state=0).fit_transform(gappy)
    assert np.array_equal(filled[:, :2], table[:, :2])
    assert np.std((filled - table)[::5, 2]) < 0.5 * table[:, 2].std()


@pytest.mark.parametrize(
    ("columns", "values", "kind"),
    [
        (5, [0, 1], "bernoulli"),
        (5, [0, 0.5, 1], "gaussian"),
        (100, [0, 0.5, 1], "bernoulli"),
        (100, [0, 9, 255], "bernoulli"),
        (100, [0, 9, 16], "gaussian"),
        (100, [0] * 18 + [2, 7], "presence"),
        (20, [0, 1] * 150 + [3.5], "typed"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*mostly 0")
def test_units_suit_the_data_dense_or_sparse(random, columns, values, kind):
    data = random.choice(values, (60, columns))
    transformer = DBMTransformer(**QUICK, random_state=0)
    features = transformer.fit_transform(data)
    assert transformer.visible_ == kind
    assert np.array_equal(clone(transformer).fit_transform(sparse.csc_array(data)), features)
    assert np.isfinite(transformer.transform(np.where(data > 0, data, np.nan))).all()
    if kind == "bernoulli":
        with pytest.warns(UserWarning, match="clipped"):
            transformer.transform(2 * data)


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_a_search_gives_the_same_in_parallel(backend):
    def search(jobs):
        estimator = DBMClassifier(**QUICK, random_state=0)
        grid = GridSearchCV(estimator, {"layers": [[4], [4, 3]]}, scoring="neg_log_loss", cv=2)
        found = grid.set_params(n_jobs=jobs).fit(*datasets.load_iris(return_X_y=True))
        return found.cv_results_["mean_test_score"]

    with joblib.parallel_config(backend):
        np.testing.assert_allclose(search(2), search(1), atol=1e-4)
