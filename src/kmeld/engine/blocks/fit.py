"""A whole fit over blocks: search a weighted sample, then iterate exactly over all rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float64Array, Int64Array, Matrix
from kmeld.engine.blocks.run import BlockRun
from kmeld.engine.blocks.shelf import Shelf, Stages
from kmeld.engine.lloyd import Progress, Stop, iterate
from kmeld.engine.numbering import settle
from kmeld.engine.sampling import weighted_sample
from kmeld.engine.settings import Settings
from kmeld.errors import InputError

SAMPLED_ROWS = 100_000
SAMPLED_PER_CLUSTER = 50
_FEWEST_FROM_A_BLOCK = 32
_FAST_GAIN = 1e-4
"""The least share of the cost that a pass must save, with effort="fast"."""


class BlockFit(NamedTuple):
    run: BlockRun  # ended, with its `centers` and `weights`
    cost: float
    n_iter: int
    converged: bool


def check_streams(settings: Settings, remedy: str) -> None:
    """Refuse what sums over blocks cannot give."""
    if settings.metric == "manhattan":
        raise InputError(
            "Manhattan distance takes medians, which need all rows at hand, so it cannot be "
            f"streamed or run on Dask. Choose another metric, or {remedy}."
        )
    if settings.limits_sizes:
        raise InputError(
            "Limits on cluster size trade rows between clusters, which needs all rows at hand, so "
            f"they cannot be streamed or run on Dask. Drop the limits, or {remedy}."
        )


def sample_block(
    matrix: Matrix, weights: Float64Array | None, share: float, seed: int
) -> tuple[Int64Array, Float64Array]:
    """A block's part of the sample. Each block keeps its own far rows, so rare groups last."""
    if not matrix.shape[0] or (weights is not None and not weights.any()):
        return np.empty(0, np.int64), np.empty(0)
    size = max(round(share * matrix.shape[0]), _FEWEST_FROM_A_BLOCK)
    return weighted_sample(matrix, size, seed, weights)


def stacked(parts: Sequence[Matrix]) -> Matrix:
    if any(hasattr(part, "tocsr") for part in parts):
        from scipy import sparse

        return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts)


def fit_blocks(
    blocks: Shelf,
    start: Float64Array,
    settings: Settings,
    progress: Progress | None = None,
    stages: Stages | None = None,
) -> BlockFit:
    run, min_shift = BlockRun(blocks, start, settings.metric, stages), 0.0
    if settings.tol > 0:
        min_shift = settings.tol * run.spread()[0] / run.weights.sum() / start.shape[1]
    stop = Stop(settings.max_iter, min_shift)
    if settings.effort == "fast" and not settings.is_textbook:
        run.assign()
        stop = stop._replace(min_gain=_FAST_GAIN * run.cost())
    last = iterate(run, stop, progress)
    converged = settle(run, last, stop, renumber=not settings.has_given_start)
    return BlockFit(run, run.cost(), last.steps, converged)
