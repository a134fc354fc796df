"""The search for better optima than Lloyd's iteration stops in.

Budgets count work, never time, so that a result can be repeated.
"""

from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from kmeld.arrays import Float64Array
from kmeld.engine.breathing import breathe, live_centers
from kmeld.engine.intake import NO_FLOATS
from kmeld.engine.limits import allowed_sizes
from kmeld.engine.lloyd import Progress, Stop, iterate
from kmeld.engine.rowset import RowSet
from kmeld.engine.run import Run
from kmeld.engine.runs import new_run
from kmeld.engine.sampling import sample_rows, seeding_sample
from kmeld.engine.settings import Settings
from kmeld.engine.starts import draw_starts

LARGEST_K = 4096
"""Beyond this, joining centres costs more than all the rest, and one start has to do."""
_WORK = 3e8  # of the steps' work, counting one step for each breath
_SMALL_STEP = 3e6  # where a step is less work than this, every trial converges and is polished
_PRICING = 1500  # the work for each row of keeping to size limits
_REPACKING = 300  # and for each value of the centres, which such a step copies and lays out anew
_MORE = {"fast": 1, "balanced": 1, "best": 10}


class _Budget(NamedTuple):
    breaths: int
    repeats: int  # finding the best cost again so often ends the search
    thorough: bool


def search(
    rows: RowSet,
    start: Float64Array,
    settings: Settings,
    random: np.random.Generator,
    progress: Progress | None,
) -> Float64Array:
    """Better centres than `start` leads to, for a last iteration on all the rows to finish."""
    k = len(start)
    if settings.effort == "fast" or not 1 < k <= LARGEST_K:
        return start
    size = max(16_000, 100 * k) * (3 if settings.effort == "best" else 1)
    sample = sample_rows(rows, size, random)
    found = _breathe_often(sample, start, settings.without_limits(), random, progress)
    if not settings.limits_sizes:
        return found
    return _best_within_limits(rows, found, size, settings, random)


def can_polish(rows: RowSet, settings: Settings) -> bool:
    """Hartigan's moves need centres that are plain multiples of their sums."""
    shifts_sums = rows.metric == "pearson" and rows.is_sparse
    return rows.metric != "manhattan" and not shifts_sums and not settings.limits_sizes


def at_stake(run: Run) -> float:
    """What gains are small beside: the kernel cost, or the little that wide noisy data explains."""
    cost = run.cost() / run.rows.metric_cost(1.0)
    if run.rows.metric == "manhattan":
        return cost
    weights = run.weights
    gaps = run.centers - np.einsum("i,ij->j", weights / weights.sum(), run.centers)
    return min(cost, float(np.einsum("i,ij,ij->", weights, gaps, gaps)))


def _budget(run: Run, k: int, settings: Settings) -> _Budget:
    affordable = int(_WORK / (run.step_work + 1e6))
    least = 30 if run.step_work < 1e8 else 10 if run.step_work < 1e9 else 6
    more = _MORE[settings.effort]
    breaths = more * max(least, min(16 * k + 16, affordable))
    return _Budget(breaths, more * (4 + k * k), run.step_work < _SMALL_STEP * more)


def _breathe_often(
    rows: RowSet,
    start: Float64Array,
    settings: Settings,
    random: np.random.Generator,
    progress: Progress | None,
) -> Float64Array:
    """Deep breaths that grow shallow as they stop paying, then breaths of any depth, with noise."""
    k = len(start)
    deepest = min(max(k, 3), 32 + k // 4, len(rows) - k)
    if deepest < 1:
        return start
    run = new_run(rows, start[np.arange(k + deepest) % k], settings)
    run.retire(np.arange(k, k + deepest))
    budget = _budget(run, k, settings)
    steps = iterate(run, Stop(max_steps=2)).steps
    stake = at_stake(run)
    inhaled, exhaled = Stop(min_gain=3e-3 * stake), Stop(min_gain=3e-4 * stake)
    scale = rows.metric_cost(stake)  # Stops count kernel costs, and `run.cost` the metric's.
    same = 1e-4 * scale
    if budget.thorough or rows.is_sparse:
        exhaled, same = Stop(polish=can_polish(rows, settings)), same / 1000

    least, best, kept = run.cost(), live_centers(run), run.snapshot()
    depth, repeats, kept_best = float(deepest), 0, kept
    for breath in range(budget.breaths):
        if depth >= 1:
            breathe(run, int(depth), inhaled, 0.0, random)
        else:
            breathe(run, int(random.integers(deepest)) + 1, inhaled, 1.3 * random.random(), random)
        steps += iterate(run, exhaled).steps
        gain = least - run.cost()
        if gain < 1e-3 * scale:
            depth *= 0.6
        repeats = 0 if gain > same else repeats + (gain >= -same)
        if gain > 0:
            least, best = run.cost(), live_centers(run)
        # Going on from a slightly worse optimum reaches others that the best is walled off from.
        # A quarter of the time, the search goes back to the best.
        wanders = budget.thorough and depth < 1 and breath % 64 < 48
        if gain > 0 or (wanders and -gain < 4e-3 * scale):
            kept = run.snapshot()
            kept_best = kept if gain > 0 else kept_best
        else:
            kept = kept if wanders else kept_best
            run.restore(kept)
        if progress:
            progress(steps, least)
        if repeats >= budget.repeats or least == 0:
            break
    return best


class _Trial(NamedTuple):
    cost: float
    centers: Float64Array
    stake: float  # in the metric's costs


def _tried(rows: RowSet, start: Float64Array, settings: Settings) -> _Trial:
    run = new_run(rows, start, settings)
    iterate(run, Stop(max_steps=1))
    stake = at_stake(run)
    iterate(run, Stop(min_gain=1e-5 * stake))
    return _Trial(run.cost(), run.centers, rows.metric_cost(stake))


def _best_within_limits(
    rows: RowSet, found: Float64Array, size: int, settings: Settings, random: np.random.Generator
) -> Float64Array:
    """From the best centres without limits. Rivals are sought on about `size` rows."""
    free = _tried(rows, found, settings.without_limits())
    best = _tried(rows, free.centers, settings)
    # Rivals can win back no more than the limits have cost.
    enough = free.cost + 3e-4 * free.stake / _MORE[settings.effort] ** 2
    if best.cost <= enough:
        return best.centers
    if len(rows) <= 1.5 * size:
        return _outdone(rows, best, enough, settings, random).centers
    # Sizes count rows, so all must be as likely to be drawn.
    drawn = np.arange(size) * len(rows) // size
    sample = rows.take(drawn, rows.weights[drawn] if rows.rows.weights.size else NO_FLOATS).drawn()
    least, most = map(int, allowed_sizes(settings, len(rows)).scaled(size, len(rows)))
    scaled = replace(settings, size_min=least, size_max=most)
    holder = _tried(sample, best.centers, scaled)
    if (rival := _outdone(sample, holder, 0.0, scaled, random)) is holder:
        return best.centers
    return min(best, _tried(rows, rival.centers, settings), key=attrgetter("cost")).centers


def _outdone(
    rows: RowSet, best: _Trial, enough: float, settings: Settings, random: np.random.Generator
) -> _Trial:
    """Limits leave no room for spare centres: try some starts, then move single centres."""
    k, more = len(best.centers), _MORE[settings.effort]
    step_work = len(rows) * (k * (rows.depth + 6) + _PRICING)
    step_work += rows.pass_work + _REPACKING * best.centers.size  # Each step measures the cost.
    count = more * max(1, int(_WORK / (step_work + _WORK / 16)))
    seeds = seeding_sample(rows, k, random)
    for turn in range(count + min(2 * (k - 1) * more, 7 * count)):
        if turn < count:
            start = draw_starts(seeds, k, "k-means++", 1, random)[0]
        else:
            start = best.centers.copy()
            start[random.integers(k)] = rows.points([random.integers(len(rows))])[0]
        best = min(best, _tried(rows, start, settings), key=attrgetter("cost"))
        if best.cost <= enough:
            break
    return best
