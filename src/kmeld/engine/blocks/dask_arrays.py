"""Fit and apply centres on Dask's arrays and data frames."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from kmeld.arrays import Float64Array, Matrix
from kmeld.engine.blocks import fit
from kmeld.engine.blocks.shelf import Shelf
from kmeld.engine.blocks.spill import LocalShelf, Spill, size_of
from kmeld.engine.blocks.tasks import Block
from kmeld.engine.blocks.workers import WorkerShelf
from kmeld.engine.fitting import checked_start
from kmeld.engine.lloyd import Progress
from kmeld.engine.problem import Problem
from kmeld.engine.rowset import RowSet
from kmeld.engine.settings import Settings
from kmeld.engine.weights import checked_weights
from kmeld.errors import InputError

_SAMPLED_CELLS = 20_000_000
_Partition = tuple[int, Matrix, Any]
"""Its number, its rows and perhaps their weights."""


def as_array(collection: Any) -> Any:
    """A Dask array whose blocks are whole rows."""
    if hasattr(collection, "map_partitions"):
        kinds = collection.dtypes if collection.ndim == 2 else [collection.dtype]
        if not all(getattr(kind, "kind", "O") in "biuf" for kind in kinds):
            raise InputError("Every column must hold numbers. Leave out or encode the others.")
        dtype = np.float32 if all(kind == np.float32 for kind in kinds) else np.float64
        collection = collection.astype(dtype).to_dask_array()
    if collection.dtype.kind not in "biuf":
        raise InputError(f"The array must hold real numbers, not {collection.dtype}.")
    return collection.rechunk({1: -1}) if collection.ndim == 2 else collection


def weights_beside(array: Any, weights: Any) -> Any:
    """Weights as a Dask array, cut where the rows are."""
    import dask.array

    weights = as_array(weights) if hasattr(weights, "__dask_graph__") else np.asarray(weights)
    if weights.ndim == 0:
        return map_rows(partial(_filled, float(weights)), array, np.float64)
    weights = dask.array.asarray(weights)
    if np.isnan(weights.shape[0]) and weights.numblocks == array.numblocks[:1]:
        return weights
    for each in (array, weights):
        if np.isnan(each.shape[0]):
            each.compute_chunk_sizes()
    if weights.shape != array.shape[:1]:
        raise InputError(
            f"sample_weight has shape {weights.shape}, but there are {array.shape[0]} rows."
        )
    return weights.rechunk(array.chunks[:1])


def map_rows(function: Callable[[Matrix], Any], array: Any, dtype: Any, width: int = 0) -> Any:
    """A lazy array with a value for each row, or `width` of them."""
    empty = np.empty((0, width) if width else 0, dtype)
    shape = {"chunks": (array.chunks[0], (width,))} if width else {"drop_axis": 1}
    return array.map_blocks(partial(_unless_empty, function, empty), meta=empty, **shape)


def fit_array(
    array: Any, weights: Any, k: int, settings: Settings, progress: Progress | None
) -> fit.BlockFit:
    """On the default client's cluster; with no client, a block at a time from disk."""
    fit.check_streams(settings, "call .compute() on the data first")
    shelf = _shelf(array, weights)
    there = replace(settings, init="random", n_threads=settings.n_threads or shelf.n_threads)
    blocks, sizes = shelf.keep(partial(_take_in, k, there))
    if (n_rows := sum(sizes)) < k:
        raise InputError(f"n_samples={n_rows} should be >= n_clusters={k}.")
    wanted = min(fit.SAMPLED_ROWS, _SAMPLED_CELLS // array.shape[1])
    share = max(wanted, fit.SAMPLED_PER_CLUSTER * k) / n_rows
    if settings.has_given_start:
        start = checked_start(
            RowSet.of(np.zeros((1, array.shape[1])), settings.metric), settings.init, k
        )
    else:
        matrices, masses = zip(*shelf.each(partial(_sample, share, settings.seed)), strict=True)
        sample = Problem(fit.stacked(matrices), settings, np.concatenate(masses))
        found = sample.solve(min(k, sum(map(len, masses)))).centers
        start = found[np.minimum(np.arange(k), len(found) - 1)]
    return fit.fit_blocks(blocks, start, settings, progress)


def _shelf(array: Any, weights: Any) -> Shelf:
    import dask

    matrices = array.to_delayed().ravel()
    masses = (
        [None] * len(matrices) if weights is None else weights_beside(array, weights).to_delayed()
    )
    parts = [
        dask.delayed(_Given)(number, matrix, mass)  # type: ignore[attr-defined]
        for number, (matrix, mass) in enumerate(zip(matrices, masses, strict=True))
    ]
    try:
        from distributed import get_client

        client = get_client()
    except (ImportError, ValueError):
        return LocalShelf(lambda: (part.compute()() for part in parts), len(parts), Spill())
    return WorkerShelf(client, client.compute(parts))


class _Given:
    """Makes a block out of what Dask has computed, and tells Dask how large that is."""

    def __init__(self, *partition: Any) -> None:
        self.partition = partition

    def __call__(self) -> Any:
        return self.partition

    def __sizeof__(self) -> int:
        return size_of(self.partition)


def _take_in(k: int, settings: Settings, given: _Partition) -> tuple[Block, int]:
    number, matrix, weights = given
    try:
        if weights is not None and (np.any(weights) or len(weights) != matrix.shape[0]):
            weights = checked_weights(weights, matrix.shape[0])
        block = Block.of(matrix, weights, k, settings)
    except InputError as error:
        raise InputError(f"In partition {number}: {error}") from None
    return block, matrix.shape[0]


def _sample(share: float, seed: int, given: _Partition) -> tuple[Matrix, Float64Array]:
    number, matrix, weights = given
    rows, weights = fit.sample_block(matrix, weights, share, seed + number)
    return matrix[rows], weights


def _filled(value: float, matrix: Matrix) -> Float64Array:
    return np.full(matrix.shape[0], value)


def _unless_empty(function: Callable[[Matrix], Any], empty: Any, matrix: Matrix) -> Any:
    return function(matrix) if matrix.shape[0] else empty
