"""Fits over blocks, on disk and on workers, against the fit in memory."""

import os
import signal
from dataclasses import replace

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from kmeld import KMeans
from kmeld.engine.blocks.dask_arrays import fit_array
from kmeld.engine.blocks.spill import Spill
from kmeld.engine.settings import Settings

RANDOM = np.random.default_rng(0)
CUTS = (0, 1700, 1, 0, 299, 1000)
ROWS = RANDOM.normal(size=(3000, 5)) + RANDOM.integers(3, size=(3000, 1))
GRID = RANDOM.integers(4, size=(3000, 3)).astype(float)  # ties, repeats and zero rows
WEIGHTS = np.where(np.arange(3000) == 1700, 0, RANDOM.integers(4, size=3000))
LOST = np.vstack([GRID[:3], np.full((4, 3), 50.0) + np.arange(4)[:, None]])  # four win no row

CASES = {
    "plain": (ROWS, None, {"init": ROWS[:7]}),
    "float32": (ROWS.astype("f4") + 1e4, None, {"init": ROWS[:7] + 1e4}),
    "weights": (ROWS, WEIGHTS, {"init": ROWS[:7]}),
    "many groups": (np.tile(ROWS, 8), None, {"init": np.tile(ROWS, 8)[:150], "max_iter": 4}),
    "tol": (ROWS, WEIGHTS, {"init": ROWS[:7], "tol": 0.01}),
    "refill": (GRID, None, {"init": LOST}),
    "refill, stopped": (GRID, WEIGHTS, {"init": LOST, "max_iter": 1}),
    "cosine": (ROWS * (GRID[:, :1] > 0), None, {"init": ROWS[:7], "metric": "cosine"}),
    "pearson": (ROWS, WEIGHTS, {"init": ROWS[:7], "metric": "pearson"}),
}


def in_blocks(rows):
    return da.from_array(rows, chunks=(CUTS, -1))


def assert_same_fit(rows, weights, options, blocks=None):
    k = len(options["init"])
    whole = KMeans(k, **options).fit(rows, sample_weight=weights)
    blocks = in_blocks(rows) if blocks is None else blocks
    parted = KMeans(k, **options).fit(blocks, sample_weight=weights)
    np.testing.assert_array_equal(parted.labels_.compute(), whole.labels_)
    np.testing.assert_allclose(parted.cluster_centers_, whole.cluster_centers_, atol=1e-12)
    assert parted.inertia_ == pytest.approx(whole.inertia_, rel=1e-12)
    assert (parted.n_iter_, parted.converged_) == (whole.n_iter_, whole.converged_)


@pytest.mark.parametrize("case", CASES)
def test_streamed_fit_equals_the_fit_in_memory(case):
    assert_same_fit(*CASES[case])


@pytest.mark.parametrize("case", ["weights", "refill"])
def test_fit_on_workers_equals_the_fit_in_memory(case, client):
    before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert_same_fit(*CASES[case])
    after = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert after - before > 5 * len(CUTS)


def test_sparse_blocks():
    rows = sparse.csr_array(ROWS * (np.abs(ROWS) > np.median(np.abs(ROWS), axis=1, keepdims=True)))
    blocks = in_blocks(rows.toarray()).map_blocks(sparse.csr_array)
    assert_same_fit(rows, None, {"init": ROWS[:7], "metric": "cosine"}, blocks)


def test_sparse_rows_that_differ_in_the_last_bit_refill_alike():
    random = np.random.default_rng(5)
    rows = random.normal(size=(40, 6)) * (random.random((40, 6)) < 0.5)
    rows[:, 0] = np.abs(rows[:, 0]) + 0.1
    rows = rows[random.integers(40, size=300)] * random.choice([1, 3, 7], size=(300, 1))
    start = np.vstack([rows[:3], -np.eye(6)[[0, 0, 0]]])
    blocks = da.from_array(rows, chunks=(150, -1)).map_blocks(sparse.csr_array)
    model = KMeans(6, init=start, metric="pearson", max_iter=1)
    whole = model.fit(sparse.csr_array(rows)).cluster_centers_
    np.testing.assert_allclose(model.fit(blocks).cluster_centers_, whole, atol=1e-12)


def test_a_killed_worker_changes_nothing(client):
    settings, killed = Settings(init=ROWS[:7]), []

    def kill(step, cost):
        if step == 3:
            holder = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
            killed.append(client.run(os.getpid, workers=[holder])[holder])
            os.kill(killed[0], signal.SIGKILL)

    found = fit_array(in_blocks(ROWS), None, 7, replace(settings, max_iter=8), kill)
    whole = KMeans(7, init=ROWS[:7], max_iter=8).fit(ROWS)
    assert killed
    np.testing.assert_allclose(found.run.centers, whole.cluster_centers_, atol=1e-12)
    np.testing.assert_array_equal(found.run.weights, np.bincount(whole.labels_))
    assert found.cost == pytest.approx(whole.inertia_, rel=1e-12)


def test_data_frames_with_a_rare_far_group(client, monkeypatch):
    monkeypatch.setattr("kmeld.engine.blocks.fit.SAMPLED_ROWS", 300)
    rows = ROWS[:, :3] / 20 + GRID[:, :1]
    rows[[5, 2500]] += 100
    frame = pd.DataFrame(rows, columns=list("abc")).assign(w=WEIGHTS + 1)
    parts = np.split(np.arange(3000), np.cumsum(CUTS)[:-1])
    lazy = dd.from_delayed([dask.delayed(frame.iloc[part]) for part in parts], meta=frame)
    X = lazy[list("abc")]
    model = KMeans(5, random_state=0).fit(X, sample_weight=lazy["w"])
    whole = KMeans(5, random_state=0).fit(frame[list("abc")], sample_weight=frame["w"])
    assert isinstance(model.labels_, da.Array)
    assert list(model.feature_names_in_) == list("abc")
    np.testing.assert_array_equal(model.predict(X).compute(), whole.labels_)
    np.testing.assert_allclose(model.transform(X).compute(), whole.transform(frame[list("abc")]))
    assert model.score(X, sample_weight=lazy["w"]) == pytest.approx(-whole.inertia_)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(lazy[list("cba")])


def test_fewer_distinct_rows_than_clusters():
    with pytest.warns(ConvergenceWarning, match="only 4 distinct"):
        model = KMeans(6).fit(in_blocks(GRID[:, :1]))
    assert model.inertia_ == 0


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"metric": "manhattan"}, ROWS, "all rows at hand"),
        ({"size_max": 2000}, ROWS, "all rows at hand"),
        ({}, np.where(np.arange(3000)[:, None] == 1703, np.nan, ROWS), "partition 4: Row 2,"),
        ({"n_clusters": 3001}, ROWS, "n_samples=3000"),
        ({"init": ROWS[:3]}, ROWS, "shape of the initial centers"),
    ],
)
def test_refusals(options, rows, message):
    with pytest.raises(ValueError, match=message):
        KMeans(**options).fit(in_blocks(rows))


def test_a_spilled_block_keeps_its_changes_and_shares_its_arrays():
    spill, values = Spill(), np.arange(1000.0)
    ticket = spill.store({"a": values, "same": values.reshape(10, 100)})
    block = spill.fetch(ticket)
    block["a"][3] = -1
    later = spill.store([block["a"][2:]])
    assert spill.fetch(ticket)["same"][0, 3] == -1
    spill.fetch(later)[0][0] = -2
    assert spill.fetch(ticket)["a"][2] == -2
