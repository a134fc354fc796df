import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import cluster
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kmeld import KMeans

WINE = load_wine(as_frame=True).data
SCALED = StandardScaler().fit_transform(WINE)


@parametrize_with_checks([KMeans(), KMeans(n_init=2)])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_takes_all_of_scikit_learns_parameters():
    assert set(cluster.KMeans().get_params()) <= set(KMeans().get_params())


@pytest.mark.parametrize("options", [{"tol": 0}, {"tol": 0.1}, {"tol": 0, "max_iter": 2}])
def test_from_one_start_it_stops_where_scikit_learn_does(options):
    rows = np.random.default_rng(0).normal(size=(3000, 4))
    ours, theirs = (
        kind(9, init=rows[:9], **options).fit(rows) for kind in (KMeans, cluster.KMeans)
    )
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.converged_ == (options == {"tol": 0})
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert ours.score(rows[:99]) == pytest.approx(theirs.score(rows[:99]))


def test_works_in_a_pipeline_with_named_output_and_survives_pickling():
    pipeline = make_pipeline(StandardScaler(), KMeans(3, random_state=0))
    table = pipeline.set_output(transform="pandas").fit_transform(WINE)
    assert list(table.columns) == ["kmeans0", "kmeans1", "kmeans2"]
    assert list(pipeline[-1].feature_names_in_) == list(WINE.columns)
    assert list(np.bincount(pipeline.predict(WINE))) == [65, 62, 51]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(pipeline)).transform(WINE), table)


def test_grid_search_scores_by_cost():
    search = GridSearchCV(KMeans(random_state=0), {"n_clusters": [1, 6]}, cv=2).fit(SCALED)
    assert search.best_params_ == {"n_clusters": 6}


def test_a_callable_start_is_called_for_each_start():
    calls = []

    def start(rows, k, random_state):
        calls.append(k)
        return rows[random_state.choice(len(rows), k, replace=False)]

    assert KMeans(3, init=start, n_init=4, random_state=0).fit(SCALED).inertia_ < 1290
    assert calls == [3] * 4


@pytest.mark.parametrize("verbose", [0, 1])
def test_many_starts_keep_the_best_with_or_without_progress(verbose, capsys):
    model = KMeans(3, n_init=25, verbose=verbose, random_state=1).fit(SCALED)
    assert model.inertia_ == pytest.approx(1270.749115 * 178 / 177)
    assert ("inertia 1277.9" in capsys.readouterr().err) == bool(verbose)


def test_centres_that_the_caller_sets_are_used():
    model = KMeans(2, random_state=0).fit(SCALED.astype(np.float32))
    model.cluster_centers_ = model.cluster_centers_[::-1].copy()
    np.testing.assert_array_equal(model.predict(SCALED), 1 - model.labels_)


def test_clusters_of_equal_weight_are_numbered_by_their_coordinates():
    model = KMeans(3).fit([[5, 1], [5, 1.5], [5, -9], [5, -9.5], [-7, 0], [-7, 1]])
    assert list(model.labels_) == [2, 2, 1, 1, 0, 0]


@pytest.mark.parametrize(
    "bad",
    [{"n_clusters": 0}, {"n_clusters": 2.5}, {"init": "kmeans"}, {"n_init": 0}, {"tol": -1}],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        KMeans(**bad).fit(SCALED)
