"""Leaving out the empty columns of sparse rows changes no answer."""

import numpy as np
import pytest
from scipy import sparse

from kmeld.engine.problem import Problem
from kmeld.engine.settings import Settings
from kmeld.errors import InputError

RANDOM = np.random.default_rng(0)
ROWS = np.zeros((200, 60))
ROWS[:, 7:49:6] = RANDOM.random((200, 7)) * (RANDOM.random((200, 7)) < 0.7) + [0.1, *[0] * 6]
START = ROWS[:4] + RANDOM.random((4, 60)) * np.arange(4)[:, None] / 100  # in every column


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_steps_and_costs_equal_those_of_dense_rows(metric):
    settings = Settings(metric, tol=0.0 if metric == "manhattan" else 0.05)
    dense, narrow = (Problem(rows, settings) for rows in (ROWS, sparse.csr_array(ROWS)))
    assert narrow.total_cost == pytest.approx(dense.total_cost)
    assert narrow._all.width == 8
    for step, expected in zip(narrow.steps(START), dense.steps(START), strict=True):
        np.testing.assert_array_equal(step.labels, expected.labels)
        np.testing.assert_allclose(step.centers, expected.centers, atol=1e-12)
        assert step.cost == pytest.approx(expected.cost)
    improved = narrow.improve(step.centers)
    assert improved.cost <= step.cost * (1 + 1e-12)
    assert improved.centers.shape == (4, 60)


@pytest.mark.parametrize("kind", ["k-means++", "random", "uniform"])
def test_a_start_is_the_one_that_a_fit_takes(kind):
    problem = Problem(sparse.csr_array(ROWS), Settings(init=kind, n_init=1, seed=3))
    *_, last = problem.steps(problem.start(6, kind, 3))
    assert last.cost == pytest.approx(problem.solve(6).cost, rel=1e-12)


def test_errors_count_all_the_columns():
    with pytest.raises(InputError, match="60 features"):
        Problem(sparse.csr_array(ROWS), Settings(init=START[:, :8])).solve(4)
