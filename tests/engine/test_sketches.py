"""The 8-bit screen never overstates a distance, and is sharp enough to rule groups out."""

import numpy as np
import pytest

from kmeld import KMeans
from kmeld.engine import layout, run, shortcuts
from kmeld.engine.rowset import RowSet
from kmeld.kernels.compiler import LANES
from tests.engine import reference


@pytest.fixture(autouse=True)
def sketch_small_groups(monkeypatch):
    monkeypatch.setattr(shortcuts, "_sketches_pay", lambda *_: True)
    monkeypatch.setattr(shortcuts, "_gaps_pay", lambda *_: False)
    monkeypatch.setattr(layout, "_GROUP_WORK", 1)


def bounds_over_distances(rows, others, metric="euclidean"):
    """After one assignment, for the second group, which holds `others` and wins no row."""
    drawn = RowSet.of(rows, metric).drawn()
    home = rows[np.arange(LANES) % len(rows)]
    one = run.Run(drawn, drawn.as_centers(np.vstack([home, others])))
    one.assign()
    assert (one.labels < LANES).all()
    costs = reference.costs(rows, others, metric).min(axis=1) / drawn.metric_cost(1.0)
    return one.state.bounds.lower[0, 1, : len(rows)] / (np.sqrt(costs) * drawn.rows.frame.scale)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "pearson"])
@pytest.mark.parametrize("width", [5, 33, 64, 131, 1536])
@pytest.mark.parametrize("size", [1e-25, 1.0, 1e25])
def test_bounds_are_true_and_sharp(metric, width, size):
    rows, others = size * np.random.default_rng(width).normal(size=(2, 8, width))
    shares = bounds_over_distances(rows, others, metric)
    assert 0.9 < shares.min() < 0.9995  # A finer screen would come nearer to 1.
    assert shares.max() <= 1


@pytest.mark.parametrize("width", [130, 1000])
@pytest.mark.parametrize("cosine", [-0.7, 0.0, 0.7, 0.9])
def test_bounds_hold_where_all_rounding_errors_add_up(width, cosine):
    """Rounding to bytes turns each vector straight away from the other."""
    row, noise = np.random.default_rng(width).choice([-60, 60], (2, width))
    pair = np.array([row, np.rint(cosine * row + np.sqrt(1 - cosine**2) * noise)])
    turns = pair[::-1] - cosine * pair
    pair += 0.49 * turns / np.abs(turns).max()
    pair[:, 0] = 127
    rows = np.vstack([pair[0], np.zeros((7, width))])  # Their median, the origin, is zero.
    assert 0.99 < bounds_over_distances(rows, pair[1:])[0] <= 1


def test_a_centre_beyond_the_screen_is_no_nearer_than_it_seems():
    rows = np.random.default_rng(0).normal(size=(8, 40))
    assert 0 < bounds_over_distances(rows, 1e100 * rows[:1]).max() <= 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("asked", [{}, {"n_init": 3}], ids=["search", "restarts"])
def test_a_whole_fit_is_the_same_without_them(monkeypatch, metric, asked):
    rows = np.random.default_rng(1).normal(size=(600, 70))
    sketched = KMeans(40, metric=metric, random_state=0, **asked).fit(rows)
    monkeypatch.setattr(shortcuts, "_sketches_pay", lambda *_: False)
    plain = KMeans(40, metric=metric, random_state=0, **asked).fit(rows)
    np.testing.assert_array_equal(sketched.labels_, plain.labels_)
