"""The default finds the best clustering."""

import csv
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial import KDTree

from kmeld import KMeans
from kmeld.engine.problem import Problem
from kmeld.engine.rowset import RowSet
from kmeld.engine.sampling import weighted_sample
from kmeld.engine.settings import Settings
from kmeld.engine.starts import plus_plus_rows
from tests.engine import reference


def grid(side, each, spread=0.06):
    places = np.array(list(itertools.product(range(side), repeat=2)), dtype=float)
    truth = np.repeat(np.arange(side**2), each)
    return places[truth] + spread * np.random.default_rng(0).normal(size=(len(truth), 2)), truth


def finds(labels, truth):
    return len(set(zip(labels, truth, strict=True))) == len(set(labels)) == len(set(truth))


@pytest.mark.parametrize("init", ["k-means++", "random", "uniform"])
def test_every_group_of_a_grid_is_found(init):
    rows, truth = grid(6, 15)
    for seed in range(12):
        assert finds(KMeans(36, init=init, random_state=seed).fit_predict(rows), truth)


@pytest.mark.parametrize(("width", "k", "gap"), [(1536, 12, 0.5), (384, 30, 0.5), (384, 12, 1)])
def test_groups_in_many_noisy_columns_are_found(width, k, gap):
    random = np.random.default_rng(0)
    truth = random.integers(k, size=1500)
    rows = gap * random.normal(size=(k, width))[truth] + random.normal(size=(1500, width))
    for seed in range(3):
        assert finds(KMeans(k, random_state=seed).fit_predict(rows), truth)


def test_many_groups_are_found_through_a_sample_and_a_two_level_start():
    rows, truth = grid(13, 200)
    assert finds(KMeans(169, random_state=0).fit_predict(rows), truth)


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_a_rare_far_group_survives_sampling(effort):
    rows = np.random.default_rng(1).normal(size=(120_000, 3))
    rows[:3] += 400
    labels = KMeans(3, effort=effort, random_state=0).fit_predict(rows)
    assert list(np.flatnonzero(labels == 2)) == [0, 1, 2]


def test_a_weighted_sample_keeps_far_rows_and_the_totals():
    rows = np.random.default_rng(2).normal(size=(50_000, 2)) + 5
    rows[777] = 900
    drawn, weights = weighted_sample(rows, 2000, seed=0)
    assert 777 in drawn
    assert 1900 < len(drawn) <= 2001
    np.testing.assert_allclose(weights @ rows[drawn], rows.sum(axis=0), rtol=0.05)


def test_best_known_values_are_reached(data):
    with (data / "optima/best_known.csv").open() as table:
        cases = list(csv.DictReader(table))
    missed = [
        case
        for case in cases
        for rows in [np.loadtxt(data / "optima" / case["file"], skiprows=1)]
        if KMeans(int(case["k"]), random_state=0).fit(rows).inertia_ > float(case["sse"]) * 1.00001
    ]
    assert len(cases) == 29
    assert len(missed) <= 1, missed


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_single_move_improves_the_result(layout, metric):
    random = np.random.default_rng(3)
    rows, weights = random.normal(size=(60, 12)), random.uniform(0.5, 2, 60)
    units = reference.prepared(rows, metric)

    def cost(labels):
        return sum(
            weights[members] @ reference.costs(units[members], [center], metric)[:, 0]
            for members in (labels == cluster for cluster in set(labels))
            for center in [reference.center(units[members], weights[members], metric)]
        )

    found = Problem(layout(rows), Settings(metric=metric), weights).solve(5)
    assert found.cost == pytest.approx(cost(found.labels))
    for row, cluster in itertools.product(range(60), range(5)):
        assert cost(np.where(np.arange(60) == row, cluster, found.labels)) > found.cost * (1 - 1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson", "manhattan"])
@pytest.mark.parametrize("limits", [{}, {"size_min": 30, "size_max": 40}])
def test_the_search_beats_one_start_in_every_metric(layout, metric, limits):
    rows = np.random.default_rng(4).normal(size=(280, 6))
    searched, plain = (
        KMeans(8, metric=metric, random_state=0, **limits, **options).fit(layout(rows))
        for options in ({}, {"n_init": 1})
    )
    assert searched.converged_
    assert searched.inertia_ < plain.inertia_
    table, sizes = (
        reference.costs(rows, searched.cluster_centers_, metric),
        np.bincount(searched.labels_),
    )
    assert searched.inertia_ == pytest.approx(table[np.arange(280), searched.labels_].sum())
    assert list(sizes) == sorted(sizes, reverse=True)
    if limits:
        assert 30 <= sizes.min() <= sizes.max() <= 40
    else:
        np.testing.assert_array_equal(searched.labels_, table.argmin(axis=1))


@pytest.mark.parametrize("max_iter", [1, 3, 1000])
def test_a_fast_fit_labels_every_row_by_its_centres(max_iter):
    rows = np.random.default_rng(5).normal(size=(14_000, 4))
    model = KMeans(130, effort="fast", max_iter=max_iter, random_state=0).fit(rows)
    assert model.n_iter_ <= max_iter
    np.testing.assert_array_equal(model.labels_, model.predict(rows))
    assert model.inertia_ == pytest.approx(-model.score(rows))
    assert len(set(model.labels_)) == 130


def test_a_huge_k_needs_no_n_by_k_matrix():
    rows = np.random.default_rng(5).random((70_000, 2))
    model = KMeans(32_000, init="random", n_init=1, max_iter=2, random_state=0).fit(rows)
    np.testing.assert_array_equal(model.labels_, KDTree(model.cluster_centers_).query(rows)[1])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_empty_sparse_columns_change_nothing(metric):
    narrow = sparse.random_array((300, 20), density=0.4, format="csr", rng=0)
    wide = sparse.csr_array((narrow.data, narrow.indices * 999, narrow.indptr), shape=(300, 2**16))
    narrow.resize(300, 21)  # One empty column is kept.
    one, other = (KMeans(5, metric=metric, random_state=0).fit(rows) for rows in (narrow, wide))
    assert other.inertia_ == pytest.approx(one.inertia_, rel=1e-12)
    assert other.inertia_ == pytest.approx(-other.score(wide))
    np.testing.assert_array_equal(other.predict(wide), other.labels_)


def least_cost_on_a_line(values, weights, k):
    order = np.argsort(values)
    values, weights, n = values[order], weights[order], len(values)
    runs = np.full((n + 1, n + 1), np.inf)
    for first, last in itertools.combinations(range(n + 1), 2):
        gaps = values[first:last] - values[first]
        gaps -= np.average(gaps, weights=weights[first:last])
        runs[first, last] = weights[first:last] @ gaps**2
    best = runs[0]
    for _ in range(k - 1):
        best = (best[:, None] + runs).min(axis=0)
    return best[n]


@given(st.integers(0, 2**32))
def test_one_column_gets_the_exact_optimum(seed):
    random = np.random.default_rng(seed)
    n = random.integers(3, 45)
    far_apart = random.normal(size=n) + 1e9 * random.integers(3, size=n)
    shapes = [random.normal(size=n), np.arange(n) * 1.0, random.lognormal(0, 3, n), far_apart]
    values, k = shapes[random.integers(4)], int(random.integers(1, n))
    weights = [np.ones(n), random.uniform(0.1, 5, n)][random.integers(2)]
    model = KMeans(k, effort="fast").fit(values[:, None], sample_weight=weights)
    assert model.inertia_ == pytest.approx(least_cost_on_a_line(values, weights, k), rel=1e-7)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [2, 3, 30])
def test_starts_seeded_together_are_those_seeded_in_turn(layout, k):
    rows = RowSet.of(layout(np.random.default_rng(k).normal(size=(700, 5))), "euclidean").drawn()
    random = np.random.default_rng(0)
    in_turn = np.vstack([plus_plus_rows(rows, k, 1, random) for _ in range(11)])
    np.testing.assert_array_equal(plus_plus_rows(rows, k, 11, np.random.default_rng(0)), in_turn)
