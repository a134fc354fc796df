"""Size limits hold at every step, by the best assignment that meets them."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, sparse

from kmeld.engine import search
from kmeld.engine.lloyd import Stop, iterate, lloyd
from kmeld.engine.problem import Problem
from kmeld.engine.rowset import RowSet
from kmeld.engine.runs import check_limits
from kmeld.engine.settings import Settings
from kmeld.errors import InputError
from tests.engine import reference
from tests.engine.test_medians import run_of, slow_medians

pytestmark = pytest.mark.usefixtures("eager_threads")

METRICS = ["euclidean", "cosine", "pearson", "manhattan"]


def scipy_optimum(table, least, most):
    """Match rows to seats. Stand-ins take the seats left over, but none that must be filled."""
    n, k = table.shape
    seats = np.zeros((k * most, k * most))
    seats[:n] = table.repeat(most, axis=1)
    seats[n:, np.tile(np.arange(most) < least, k)] = np.inf
    return seats[optimize.linear_sum_assignment(seats)].sum()


def assert_no_cycle_of_moves_helps(table, labels, least, most):
    """A flow is optimal if no cycle has a negative cost. Node k lets sizes change."""
    k, sizes = table.shape[1], np.bincount(labels, minlength=table.shape[1])
    assert least <= sizes.min() <= sizes.max() <= most
    tolls = np.full((k + 1, k + 1), np.inf)
    for cluster in range(k):
        own = table[labels == cluster]
        tolls[cluster, :k] = (own - own[:, [cluster]]).min(axis=0)
    tolls[:k, k][sizes < most] = tolls[k, :k][sizes > least] = 0
    tolls += 1e-11 * np.median(table)
    for via in range(k + 1):
        tolls = np.minimum(tolls, tolls[:, [via]] + tolls[[via]])
    assert tolls.diagonal().min() >= 0


@st.composite
def cases(draw, counts):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, width = random.choice(counts), random.choice([4, 9, 20])
    k, metric = min(n, random.choice([1, 2, 3, 7, 8, 17])), str(random.choice(METRICS))
    rows = random.normal(size=(n, width))
    texture = random.choice(["noise", "groups", "heavy", "offset", "tiny", "repeats", "whole"])
    if texture == "groups":
        rows += 9 * random.normal(size=(3, width))[random.choice(3, n, p=[0.8, 0.15, 0.05])]
    elif texture == "heavy":
        rows *= np.exp(random.normal(size=(n, 1)))
    elif texture == "offset":
        rows += 30
    elif texture == "tiny":
        rows *= 1e-25
    elif texture == "repeats":
        rows = rows[random.integers(min(n, k + 2), size=n)]
    elif texture == "whole":
        rows = np.round(rows * 0.6)
        rows[:, :2] = [3, -3]
    least = int(random.choice([0, n // k, random.integers(n // k + 1)]))
    most = int(-(-n // k) + random.choice([0, 1, random.integers(n // k + 1)]))
    matrix = (sparse.csr_array if random.random() < 0.3 else np.asarray)(rows)
    weights = np.ones(n) if random.random() < 0.6 else random.uniform(0.1, 9, n)
    start = rows[random.choice(n, k, replace=False)]
    return matrix, start, weights, metric, least, most


def checked_steps(case, steps):
    """Each step's table of weighted costs, with the labels that the step chose."""
    matrix, centers, weights, metric, least, most = case
    run = run_of(matrix, centers, weights, 2, metric, size_min=least, size_max=most)
    rows, cost = reference.prepared(matrix, metric), np.inf
    for _ in lloyd(run, Stop(max_steps=steps), stride=1):
        yield weights[:, None] * reference.costs(rows, centers, metric), run.labels
        centers = run.centers.copy()
        for cluster, center in enumerate(centers):
            own = rows[run.labels == cluster], weights[run.labels == cluster]
            best = slow_medians(*own) if metric == "manhattan" else reference.center(*own, metric)
            np.testing.assert_allclose(center, best, atol=1e-9 * np.abs(rows).max())
        assert run.cost() <= cost + 1e-9 * np.abs(rows).max() ** (1 + (metric != "manhattan"))
        cost = run.cost()


@settings(max_examples=150)
@given(cases(counts=[2, 10, 33, 90]))
def test_each_assignment_equals_scipys_optimum(case):
    least, most = max(case[-2], 1), case[-1]
    for table, labels in checked_steps(case, 10):
        sizes = np.bincount(labels, minlength=table.shape[1])
        assert least <= sizes.min() <= sizes.max() <= most
        cost = table[np.arange(len(labels)), labels].sum()
        best = scipy_optimum(table, least, most)
        assert cost == pytest.approx(best, rel=1e-9, abs=1e-12 * table.max())


@settings(max_examples=20)
@given(cases(counts=[700, 6000]))
def test_larger_assignments_are_optimal(case):
    for table, labels in checked_steps(case, 12):
        assert_no_cycle_of_moves_helps(table, labels, max(case[-2], 1), case[-1])


@settings(max_examples=20)
@given(cases(counts=[40, 900]))
def test_runs_converge_alike_on_any_number_of_threads(case):
    matrix, start, weights, metric, least, most = case
    runs = [
        run_of(matrix, start, weights, n, metric, size_min=least, size_max=most) for n in (1, 5)
    ]
    for run in runs:
        assert iterate(run, Stop()).converged
        assert run.assign() == 0
    np.testing.assert_array_equal(runs[0].labels, runs[1].labels)
    np.testing.assert_array_equal(runs[0].centers, runs[1].centers)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("limit", ["size_min", "size_max"])
def test_an_outlier_takes_the_rows_next_to_it(metric, limit):
    rows = np.append(np.arange(9.0), 100)[:, None]
    run = run_of(rows, [[4.0], [100.0]], metric=metric, **{limit: 5})
    iterate(run, Stop())
    assert run.labels.tolist() == [0] * 5 + [1] * 5


@pytest.mark.parametrize("outlier", [1e6, 1e12, 1e25, 1e100])
def test_a_far_outlier_does_not_blur_the_other_clusters(outlier):
    rows = np.random.default_rng(0).normal(size=(601, 2))
    rows[0] = outlier
    run = run_of(rows, rows[:7], metric="euclidean", size_max=100)
    assert iterate(run, Stop()).converged
    assert (run.labels == 0).sum() == 1
    table = reference.costs(rows[1:], run.centers[1:])
    assert_no_cycle_of_moves_helps(table, run.labels[1:] - 1, 1, 100)


def test_limits_that_never_bind_change_nothing():
    rows = np.random.default_rng(0).normal(size=(2000, 5))
    free, limited = (run_of(rows, rows[:9], metric="euclidean", size_max=s) for s in (None, 1900))
    assert iterate(free, Stop()).steps == iterate(limited, Stop()).steps
    np.testing.assert_array_equal(free.labels, limited.labels)


def test_equal_rows_are_split_when_they_must_be():
    run = run_of(np.ones((3000, 2)), np.ones((3, 2)), metric="euclidean", size_max=1000)
    assert iterate(run, Stop()).converged
    assert np.bincount(run.labels).tolist() == [1000] * 3


def test_renumbering_moves_no_row():
    rows = np.random.default_rng(0).integers(0, 3, (500, 3))
    run = run_of(rows, rows[:4], size_min=125)
    iterate(run, Stop())
    labels, order = run.labels.copy(), np.array([2, 0, 3, 1])
    run.renumber(order)
    assert run.assign() == 0
    np.testing.assert_array_equal(order[run.labels], labels)


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"size_min": 34}, "3 x 34 = 102 rows, but there are 100. Lower size_min to 33, .* most 2"),
        ({"size_max": 33}, "3 x 33 = 99 rows, but there are 100. Raise size_max to 34, .* least 4"),
        ({"size_min": 101}, r"Lower size_min to 33\.$"),
        ({"size_min": 30, "size_max": 20}, "size_min, 30, is above size_max, 20"),
    ],
)
def test_impossible_limits_are_refused_with_the_arithmetic(limits, message):
    check_limits(100, 3, Settings(size_min=33, size_max=34))
    with pytest.raises(InputError, match=message):
        check_limits(100, 3, Settings(**limits))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("weights", ["equal", "wild"])
def test_slack_that_is_carried_over_stays_true_to_the_end(metric, weights):
    random = np.random.default_rng(5)
    rows = random.normal(size=(3000, 2))
    weights = np.ones(3000) if weights == "equal" else 10.0 ** random.uniform(-3, 3, 3000)
    for table, labels in checked_steps((rows, rows[:20], weights, metric, 130, 160), 60):
        assert_no_cycle_of_moves_helps(table, labels, 130, 160)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_far_start_leaves_no_trace_in_the_prices(metric):
    rows = np.random.default_rng(0).normal(size=(120, 3))
    start = np.vstack([rows[:5], [1e30] * 3])
    steps = checked_steps((rows, start, np.ones(120), metric, 15, 22), 4)
    next(steps)
    for table, labels in steps:
        assert_no_cycle_of_moves_helps(table, labels, 15, 22)


@pytest.mark.parametrize(("least", "most"), [(None, 21), (20, 20), (17, 40), (5, 25)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_of_no_weight_take_the_best_room_that_is_left(least, most, form):
    rows = np.random.default_rng(0).normal(size=(80, 3))
    idle = rows[:, 0] > 0.5  # all to one side, so that their nearest centres have no room
    found = Problem(form(rows), Settings(size_min=least, size_max=most), 1.0 - idle).solve(4)
    sizes, taken = np.bincount(found.labels), np.bincount(found.labels[~idle])
    assert (least or 1) <= sizes.min() <= sizes.max() <= most
    table = reference.costs(rows, found.centers)
    assert found.cost == pytest.approx(table[~idle, found.labels[~idle]].sum())
    table[~idle] = np.where(np.eye(4)[found.labels[~idle]], 0, np.inf)
    assert taken.all()
    best = scipy_optimum(table, least or 1, most)
    assert table[np.arange(80), found.labels].sum() == pytest.approx(best)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_rows_with_no_direction_count_towards_the_sizes(form):
    rows = np.random.default_rng(0).normal(size=(60, 4)) * (np.arange(60) % 3 > 0)[:, None]
    found = Problem(form(rows), Settings("cosine", size_max=15)).solve(4)
    assert np.bincount(found.labels).tolist() == [15] * 4
    with pytest.raises(InputError, match="hold 4 x 14 = 56 rows, but there are 60"):
        Problem(form(rows), Settings("cosine", size_max=14)).solve(4)


def test_no_rivals_are_tried_where_the_limits_cost_nothing(monkeypatch):
    monkeypatch.delattr(search, "_outdone")
    rows = np.random.default_rng(0).normal(size=(300, 2)) + 20 * (np.arange(300) % 3)[:, None]
    assert np.bincount(Problem(rows, Settings(size_min=90)).solve(3).labels).tolist() == [100] * 3


def test_rivals_from_a_sample_are_judged_on_all_the_rows():
    """Under the limit, the large group needs two centres and the small ones must share one."""
    truth = np.repeat([0, 1, 2], [1200, 300, 300])
    groups = np.array([[0.0, 0], [90, 9], [90, -9]])
    rows = groups[truth] + np.random.default_rng(0).normal(size=(1800, 2))
    drawn, random = RowSet.of(rows, "euclidean").drawn(), np.random.default_rng(0)
    centers = search._best_within_limits(drawn, groups, 250, Settings(size_max=600), random)
    np.testing.assert_allclose(np.sort(centers[:, 0]), [0, 0, 90], atol=1)


def test_a_far_start_is_forgotten_where_the_cost_is_not_measured(monkeypatch):
    monkeypatch.setattr("kmeld.engine.limits.WORK_PER_THREAD", 0)
    rows = np.random.default_rng(0).normal(size=(900, 3))
    run = run_of(rows, np.vstack([rows[:5], [1e30] * 3]), metric="euclidean", size_min=140)
    assert iterate(run, Stop()).converged
    assert_no_cycle_of_moves_helps(reference.costs(rows, run.centers), run.labels, 140, 900)
