import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_distances, silhouette_samples

from kmeld.engine import silhouette
from kmeld.engine.silhouette import silhouettes


@pytest.fixture(autouse=True, params=[0, 10**9], ids=["each pair once", "each pair twice"])
def each_way(request, monkeypatch, each_screen, eager_threads):
    monkeypatch.setattr(silhouette, "_LARGE_CLUSTER", request.param)


def labelled(width=9):
    random = np.random.default_rng(0)
    labels = np.append(random.integers(0, 4, 400), 7)
    rows = random.normal(size=(401, width)) + random.normal(size=(8, width))[labels]
    rows[:, 2:] *= random.random((401, width - 2)) < 0.5
    rows[:20] = rows[20:40]
    return rows, labels


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson", "manhattan"])
@pytest.mark.parametrize("width", [3, 200])
def test_equals_scikit_learn(layout, metric, width):
    rows, labels = labelled(width)
    expected = silhouette_samples(rows, labels, metric=metric.replace("pearson", "correlation"))
    np.testing.assert_allclose(silhouettes(layout(rows), labels, metric), expected, atol=5e-6)


def test_weights_are_copies_and_some_rows_can_be_asked_for():
    rows, labels = labelled()
    weights = np.random.default_rng(1).integers(1, 4, len(rows))
    expected = silhouette_samples(np.repeat(rows, weights, axis=0), np.repeat(labels, weights))
    expected = expected[np.cumsum(weights) - 1]
    for some in (None, [5, 400, 3, 5]):
        found = silhouettes(rows, labels, "euclidean", of=some, weights=weights)
        np.testing.assert_allclose(found, expected[some or slice(None)], atol=1e-6)


def test_near_groups_far_from_the_others_keep_their_digits():
    labels = np.arange(200) % 4
    rows = np.random.default_rng(2).normal(size=(200, 2)) + np.c_[[0, 5, 1e6, 1e6 + 5]][labels]
    exact = np.linalg.norm(rows[:, None] - rows, axis=2)
    expected = silhouette_samples(exact, labels, metric="precomputed")
    np.testing.assert_allclose(silhouettes(rows, labels, "euclidean"), expected, atol=1e-5)


def test_a_zero_row_is_at_one_from_every_row_by_cosine():
    rows, labels = labelled()
    rows[[3, 50]] = 0
    distances = pairwise_distances(rows, metric="cosine")
    expected = silhouette_samples(distances, labels, metric="precomputed")
    np.testing.assert_allclose(silhouettes(rows, labels, "cosine"), expected, atol=1e-6)
