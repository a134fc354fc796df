"""Manhattan's centres are weighted medians."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from kmeld.engine.lloyd import Stop, iterate, lloyd
from kmeld.engine.rowset import RowSet
from kmeld.engine.runs import new_run
from kmeld.engine.settings import Settings
from tests.engine import reference

pytestmark = pytest.mark.usefixtures("eager_threads")


def run_of(matrix, start, weights=None, threads=1, metric="manhattan", **limits):
    rows = RowSet.of(matrix, metric, threads)
    if weights is not None:
        rows = rows.weighted(np.asarray(weights, dtype=np.float64))
    return new_run(rows.drawn(), rows.as_centers(start), Settings(metric=metric, **limits))


def slow_medians(rows, weights):
    """The midpoint of the values that have no more than half of the weight on either side."""
    order = rows.argsort(axis=0)
    ranked, shares = np.take_along_axis(rows, order, 0), weights[order].cumsum(0) / weights.sum()
    lower, upper = (shares >= 0.5 - 1e-10).argmax(0), (shares > 0.5 + 1e-10).argmax(0)
    columns = np.arange(rows.shape[1])
    return (ranked[lower, columns] + ranked[upper, columns]) / 2


@st.composite
def cases(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, width = random.choice([4, 9, 64, 300, 1500]), random.choice([1, 2, 7, 8, 9, 21, 40])
    k = min(random.choice([1, 2, 5, 17, 40]), n // 2)
    # Multiples of a power of two add up exactly, so that ties fall alike in the reference.
    rows = np.round(random.normal(size=(n, width)) * 2**12) / 2**12
    texture = random.choice(["noise", "whole", "heavy", "offset", "tiny", "holes"])
    if texture == "whole":
        rows = np.round(2 * rows)
    elif texture == "heavy":
        rows *= 2.0 ** random.integers(-8, 8, (n, 1))
    elif texture == "offset":
        rows += 300
    elif texture == "tiny":
        rows *= 2.0**-80
    elif texture == "holes":
        rows = (rows + 1) * (random.random((n, width)) < random.random(width))
    rows = rows.astype(random.choice(["float32", "float64"]))
    weights = [np.ones(n), np.full(n, 0.1), random.uniform(0.1, 9, n), random.integers(1, 4, n)]
    layout = sparse.csr_array if random.random() < 0.4 else np.asarray
    start = rows[random.choice(n, k, replace=False)].astype(np.float64)
    return layout(rows), start, weights[random.integers(4)], int(random.choice([1, 2, 7]))


@settings(max_examples=120)
@given(cases())
def test_every_step_equals_the_reference(case):
    matrix, start, weights, _ = case
    run, rows, centers = run_of(*case), reference.prepared(matrix, "manhattan"), start.copy()
    cost = np.inf
    for advance in lloyd(run, Stop(), stride=1):
        table, before = reference.costs(rows, centers, "manhattan"), centers.copy()
        labels = table.argmin(axis=1)
        reference.refill(rows, labels, table.min(axis=1), len(centers))
        for cluster in np.unique(labels):
            centers[cluster] = slow_medians(rows[labels == cluster], weights[labels == cluster])
        np.testing.assert_array_equal(run.labels, labels)
        np.testing.assert_array_equal(run.centers, centers)
        assert advance.converged == (centers == before).all()
        assert run.cost() == pytest.approx(weights @ np.abs(rows - centers[labels]).sum(axis=1))
        assert run.cost() <= cost * (1 + 1e-12)
        cost = run.cost()
    assert advance.converged


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("seed", range(4))
def test_weights_equal_repeats_and_an_even_split_is_the_midpoint(layout, seed):
    random = np.random.default_rng(seed)
    rows, weights = random.integers(-2, 4, (6, 50)), random.permutation([1, 1, 1, 2, 2, 3])
    run = run_of(layout(rows), rows[:1], weights)
    iterate(run, Stop())
    np.testing.assert_array_equal(run.centers[0], np.median(rows.repeat(weights, axis=0), axis=0))
    assert (run.centers % 1).any()


def test_medians_survive_renumbering_and_placing():
    rows = np.random.default_rng(0).normal(size=(4000, 3))
    run = run_of(rows, rows[:6])
    iterate(run, Stop(max_steps=5))
    run.renumber(np.array([3, 0, 5, 1, 2, 4]))
    run.place(np.array([2]), rows[100:101])
    assert iterate(run, Stop()).converged
    expected = [np.median(rows[run.labels == cluster], axis=0) for cluster in range(6)]
    np.testing.assert_array_equal(run.centers, expected)


@pytest.mark.parametrize("stop", [Stop(min_gain=5.0), Stop(min_shift=1e-2)])
def test_a_run_stalls_once_steps_are_small(stop):
    rows = np.random.default_rng(0).normal(size=(4000, 3))
    early, whole = (iterate(run_of(rows, rows[:6]), asked) for asked in (stop, Stop()))
    assert early.stalled
    assert 2 < early.steps < whole.steps


def test_sparse_rows_stay_sparse():
    matrix = sparse.random_array((20_000, 20_000), density=2e-4, rng=0, format="csr")
    iterate(run_of(matrix[:9], matrix[:2].toarray()), Stop(max_steps=1))
    tracemalloc.start()
    iterate(run_of(matrix, matrix[:2].toarray()), Stop(max_steps=3))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_a_spare_centre_keeps_its_place_and_wins_no_row():
    rows = np.random.default_rng(0).normal(size=(900, 3))
    run, plain = run_of(rows, rows[:5]), run_of(rows, rows[:4])
    run.state.centers.alive[4] = False
    run.place(np.array([4]), rows[4:5])
    assert iterate(run, Stop()) == iterate(plain, Stop())
    np.testing.assert_array_equal(run.centers, [*plain.centers, rows[4]])
