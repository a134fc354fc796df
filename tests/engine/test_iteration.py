"""From a given start, the engine gives the reference's answer."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from kmeld.engine.distances import all_distances, nearest, own_distances
from kmeld.engine.problem import Problem
from kmeld.engine.settings import Settings
from tests.engine import reference

pytestmark = pytest.mark.usefixtures("eager_threads", "each_screen")

METRICS = ["euclidean", "cosine", "pearson"]


@st.composite
def cases(draw, least_width=1):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, k = random.choice([9, 64, 65, 300, 700]), random.choice([1, 2, 7, 8, 9, 17, 40, 130])
    width = max(least_width, random.choice([1, 2, 3, 7, 8, 9, 33, 70, 130]))
    k = min(k, n // 2)
    rows = random.normal(size=(n, width))
    texture = random.choice(["noise", "groups", "heavy", "offset", "tiny", "repeats", "holes"])
    if texture == "groups":
        rows += 4 * random.normal(size=(k, width))[random.integers(k, size=n)]
    elif texture == "heavy":
        rows *= np.exp(3 * random.normal(size=(n, 1)))
    elif texture == "offset":
        rows += 300
    elif texture == "tiny":
        rows *= 1e-25
    elif texture == "repeats":
        rows = rows[random.integers(max(k + 1, n // 4), size=n)]
    elif texture == "holes":
        rows[:, 3:] *= random.random((n, width))[:, 3:] < 0.2
    rows = rows.astype(random.choice(["float32", "float64"]))
    start = (
        rows[random.choice(n, k, replace=False)] + random.normal(size=(k, width)) * rows.std() / 9
    )
    weights = [None, random.uniform(0.1, 9, n), random.integers(0, 4, n) + (np.arange(n) == 0)]
    matrix = sparse.csr_array(rows) if random.random() < 0.3 else rows
    return matrix, start, weights[random.integers(3)], int(random.choice([1, 2, 7]))


def assert_same_as_reference(matrix, start, weights, threads, metric="euclidean", max_iter=1000):
    asked = Settings(init=start, n_threads=threads, metric=metric, max_iter=max_iter)
    found = Problem(matrix, asked, weights).solve(len(start))
    labels, centers, cost, steps = reference.lloyd(matrix, start, weights, metric, max_iter)
    np.testing.assert_array_equal(found.labels, labels)
    size = np.abs(centers).max()
    np.testing.assert_allclose(found.centers, centers, rtol=1e-9, atol=1e-11 * size)
    assert found.cost == pytest.approx(cost, rel=1e-7, abs=1e-20 * size**2)
    assert abs(found.n_iter - steps) <= 1
    np.testing.assert_array_equal(nearest(matrix, found.centers, metric, threads), labels)
    return found


@settings(max_examples=60)
@given(cases())
def test_euclidean_equals_the_reference(case):
    assert assert_same_as_reference(*case).converged


@pytest.mark.parametrize("metric", METRICS[1:])
@given(case=cases(least_width=4))
def test_other_metrics_equal_the_reference(metric, case):
    assert_same_as_reference(*case, metric=metric, max_iter=12)


@given(cases(), st.integers(1, 3))
def test_a_capped_run_labels_by_its_last_centres(case, max_iter):
    assert_same_as_reference(*case, max_iter=max_iter)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("k", [5, 90])
def test_exact_ties_go_to_the_lowest_index(layout, k):
    rows = np.random.default_rng(k).integers(0, 2, (500, 60)).astype(np.float32)
    start = rows[:k].astype(float)
    table = reference.costs(rows, start)
    assert ((table == table.min(axis=1, keepdims=True)).sum(axis=1) > 1).sum() > 40
    first = next(Problem(layout(rows), Settings()).steps(start))
    np.testing.assert_array_equal(first.labels, table.argmin(axis=1))
    np.testing.assert_array_equal(nearest(layout(rows), start, "euclidean"), first.labels)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("width", [2, 9, 130])
def test_rows_on_the_very_border_between_centres_are_told_apart(metric, width):
    random = np.random.default_rng(width)
    centers = random.normal(size=(40, width)) * np.exp(random.normal(size=(40, 1)))
    one, other = centers[random.integers(40, size=(2, 3000))]
    nudges = 10.0 ** random.uniform(-11, -2, (3000, 1)) * random.normal(size=(3000, width))
    rows = (one + other) / 2 + nudges
    table = np.sort(reference.costs(rows, centers, metric))
    rows = rows[table[:, 1] > table[:, 0] * (1 + 1e-13)]
    expected = reference.costs(rows, centers, metric).argmin(axis=1)
    np.testing.assert_array_equal(nearest(rows, centers, metric), expected)
    first = next(Problem(rows, Settings(metric=metric)).steps(centers))
    assert (first.labels != expected).sum() <= 40 - len(set(expected))  # those that refill


def test_starts_that_win_no_row_take_the_farthest():
    rows = np.random.default_rng(0).normal(size=(200, 3))
    start = np.vstack([rows[:2], np.full((3, 3), 1e30), rows[:1]])
    assert len(set(assert_same_as_reference(rows, start, None, 1).labels)) == 6


@pytest.mark.parametrize("outlier", [1e12, 1e25, 1e100])
def test_an_outlier_that_passes_through_a_cluster_leaves_no_trace(outlier):
    rows = np.random.default_rng(1).normal(size=(300, 2))
    rows[7], rows[8] = outlier, 1.5 * outlier
    assert_same_as_reference(rows, np.vstack([rows[:3], [9, 9], [-50, -50]]), None, 2)


@pytest.mark.parametrize("metric", METRICS)
@settings(max_examples=10)
@given(case=cases(least_width=4))
def test_steps_lower_the_cost_and_end_at_the_fit(metric, case):
    matrix, start, weights, _ = case
    problem = Problem(matrix, Settings(init=start, metric=metric), weights)
    steps, found = list(problem.steps(start)), problem.solve(len(start))
    costs = np.array([step.cost for step in steps])
    assert (np.diff(costs) <= 1e-7 * costs[0]).all()
    assert [step.converged for step in steps] == [False] * (found.n_iter - 1) + [True]
    np.testing.assert_array_equal(steps[-1].centers, found.centers)


@pytest.mark.parametrize("metric", [*METRICS, "manhattan"])
@settings(max_examples=20)
@given(case=cases(least_width=4))
def test_distances_equal_the_reference(metric, case):
    matrix, centers, _, threads = case
    table = reference.costs(matrix, centers, metric)
    expected = np.sqrt(table) if metric == "euclidean" else table
    found, labels = all_distances(matrix, centers, metric, threads), table.argmin(axis=1)
    close = {"rtol": 1e-8, "atol": {"cosine": 1e-30, "pearson": 1e-9}.get(metric, 0)}
    np.testing.assert_allclose(found, expected, **close)
    np.testing.assert_array_equal(nearest(matrix, centers, metric, threads), labels)
    own = own_distances(matrix, centers, labels, metric)
    np.testing.assert_allclose(own, expected.min(axis=1), **close)


@pytest.mark.parametrize("weights", [None, np.arange(6000) % 3])
def test_a_given_start_on_many_repeats_equals_the_reference(weights):
    random = np.random.default_rng(2)
    rows = random.normal(size=(300, 5))[random.integers(300, size=6000)]
    start = 3 * random.normal(size=(12, 5))
    assert_same_as_reference(rows, start, weights, 2)
    assert next(Problem(rows, Settings(), weights).steps(start)).moved == 6000


def test_different_rows_of_one_height_are_not_merged():
    """The first column drowns the other in the projection that finds repeats."""
    random = np.random.default_rng(3)
    rows = np.column_stack([np.full(6000, 2.0**70), random.integers(40, size=6000)])
    start = np.column_stack([np.full(3, 2.0**70), [1.1, 7.3, 9.2]])
    assert len(set(assert_same_as_reference(rows, start, None, 2).labels)) == 3
