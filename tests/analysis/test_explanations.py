import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.decomposition import PCA

import kmeld
from kmeld.analysis import agreement
from kmeld.analysis.projection import project
from kmeld.analysis.samples import sample_by_cluster


@pytest.fixture(scope="module")
def wine(data):
    return kmeld.cluster(data / "wine/wine.csv", k=3, truth="Type")


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3)), min_size=1, max_size=40))
def test_agreement_equals_the_references(pairs):
    first, second = np.array(pairs).T
    table = agreement.cross_table(first, second)
    assert agreement.adjusted_rand_index(table) == pytest.approx(
        metrics.adjusted_rand_score(first, second)
    )
    assert agreement.normalized_mutual_information(table) == pytest.approx(
        metrics.normalized_mutual_info_score(first, second), abs=1e-9
    )
    assert agreement.best_matching(table) == table[linear_sum_assignment(-table)].sum()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_euclidean_projection_is_pca(form):
    rows = np.random.default_rng(0).normal(size=(200, 40)) * 0.8 ** np.arange(40) + 3
    projection, pca = project(form(rows), np.ones(200), "euclidean", 0), PCA(2).fit(rows)
    np.testing.assert_allclose(projection.kept, pca.explained_variance_ratio_)
    np.testing.assert_allclose(pdist(projection.place(form(rows))), pdist(pca.transform(rows)))


def test_projections_keep_the_chosen_distance():
    rng = np.random.default_rng(0)
    line = rng.random((400, 1)) * [1.0, 2.0, 4.0]
    places = project(line, np.ones(400), "manhattan", 0).place(line)
    np.testing.assert_allclose(pdist(places), pdist(line, "cityblock"), atol=1e-4)
    for metric, name, width in (("cosine", "cosine", 2), ("pearson", "correlation", 3)):
        rows = rng.normal(size=(50, width))
        places = project(rows, np.ones(50), metric, 0).place(rows)
        np.testing.assert_allclose(pdist(places) ** 2 / 2, pdist(rows, name), atol=1e-9)


def test_a_sample_keeps_every_cluster_and_its_weight():
    labels = np.repeat([0, 1], [2000, 3]).astype(np.int32)
    sample = sample_by_cluster(np.zeros((2003, 1)), labels, None, 100, 0)
    assert len(sample.rows) < 120
    np.testing.assert_allclose(np.bincount(sample.labels, sample.weights), [2000, 3])


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_silhouettes_equal_scikit_learns(metric):
    rows = np.random.default_rng(0).normal(size=(150, 4))
    result = kmeld.cluster(rows, k=3, scale="none", metric=metric)
    expected = metrics.silhouette_samples(rows, result.labels, metric=metric)
    np.testing.assert_allclose(result.silhouettes(), expected, atol=1e-5)
    means = [expected[result.labels == cluster].mean() for cluster in range(3)]
    np.testing.assert_allclose(result.clusters["silhouette"], means, atol=1e-5)


def test_a_tiny_cluster_among_sampled_rows_is_measured_and_named():
    rows = np.random.default_rng(0).normal(size=(60_003, 2))
    rows[:3] += 1000
    result = kmeld.cluster(rows, k=2, scale="none")
    assert len(result.silhouette_sample[0].rows) < 6000
    tiny = result.clusters.row(1, named=True)
    assert tiny["size"] == 3
    assert tiny["silhouette"] > 0.99
    assert tiny["description"].startswith("Outliers")


def test_wine_is_described_in_its_own_units(wine):
    assert wine.descriptions[1].startswith("Proline high: 1,100 against 747 overall; ")
    assert wine.descriptions[1].endswith("Type is 1: 95% against 33%")


def test_columns_are_ranked_by_their_variance_between_clusters(wine):
    ranked = wine.columns.filter("used")
    assert ranked["separation"].is_sorted(descending=True)
    for name, separation, _ in ranked.iter_rows():
        values, fitted = wine.rows[name].to_numpy(), wine.fitted()[name].to_numpy()
        assert separation == pytest.approx(fitted.var() / values.var())


def test_typical_and_borderline_members(wine):
    distances = cdist(wine.clustering.dataset.matrix, wine.clustering.solution.centers)
    nearest, following = np.sort(distances)[:, :2].T
    for cluster, members in enumerate(wine.members):
        away = np.where(wine.labels == cluster, 0, np.inf)
        assert members.typical[0] == f"row {1 + np.argmin(away + nearest)}"
        assert members.borderline[0] == f"row {1 + np.argmin(away - nearest / following)}"


def test_real_groups_are_stable_and_slices_of_a_ball_are_not(wine):
    assert wine.clusters["stability"].min() > 0.9
    ball = kmeld.cluster(np.random.default_rng(0).normal(size=(300, 8)), k=4)
    assert ball.clusters["stability"].mean() < 0.6


def test_leftovers_are_called_that(data):
    lines = kmeld.cluster(data / "tables/groceries.csv", k=5).descriptions
    assert [line.startswith("Leftovers") for line in lines] == [True, False, False, False, False]


def test_embeddings_are_described_by_the_text_beside_them():
    rng = np.random.default_rng(0)
    lines = ["the striker scored a late goal", "the bank raised its interest rate"]
    frame = pl.DataFrame(
        {
            "vector": (np.tile(np.eye(2, 16), (30, 1)) + rng.normal(0, 0.05, (60, 16))).tolist(),
            "note": [f"{line} on day{day}" for day in range(30) for line in lines],
        }
    )
    result = kmeld.cluster(frame, k=2)
    for row, word in enumerate(("striker", "bank")):
        assert word in result.descriptions[result.labels[row]]
        assert word in result.members[result.labels[row]].typical[0]


def test_a_column_with_gaps_is_judged_by_the_cells_that_it_has():
    values = np.arange(400) % 2 * 6 + np.random.default_rng(0).normal(size=(2, 400))
    values[1, 240:] = np.nan
    traits = kmeld.cluster(values.T, k=2).traits
    np.testing.assert_allclose(traits.deviation, np.nanstd(values, axis=1))


def test_the_overall_median_leaves_out_missing_cells():
    values = np.random.default_rng(0).lognormal(size=(301, 2))
    values[:100, 1] = np.nan
    traits = kmeld.cluster(values, k=2, metric="manhattan").traits
    np.testing.assert_allclose(traits.overall, np.nanmedian(values, axis=0))


@pytest.mark.parametrize(
    ("file", "pattern"),
    [("election-context-2018", r".+, [A-Z][A-Za-z ]+"), ("gapminder", r".+, (19|20)\d\d")],
)
def test_rows_that_share_a_name_are_told_apart(data, file, pattern):
    for name in kmeld.cluster(data / f"tables/{file}.csv", k=2).members[0].typical:
        assert re.fullmatch(pattern, name)
