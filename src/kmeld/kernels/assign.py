"""Give each row its nearest centre: filter by bounds, rank on the screen, settle ties exactly."""

import numpy as np

from kmeld.kernels.bounds import gap_floors, loosen, raise_bounds
from kmeld.kernels.compiler import index, inline, routine
from kmeld.kernels.fetching import prefetch_values
from kmeld.kernels.lists import list_equal, list_overlaps
from kmeld.kernels.machine import lowest_bit
from kmeld.kernels.panels import group_slots
from kmeld.kernels.rows import Rows
from kmeld.kernels.scan import pad
from kmeld.kernels.screen import rank
from kmeld.kernels.settle import settle
from kmeld.kernels.sketches import sketch_floors
from kmeld.kernels.state import Scratch, State, chunk_span
from kmeld.kernels.tiles import copy_across, gather, tile_range, tile_rows
from kmeld.kernels.vectors import TILE, bits_not_above, load

_CACHED_WORDS = 100


@inline
def _take_home(state: State, scratch: Scratch, chunk: int, group: int, count: int) -> None:
    """Take in the ranking of the group that holds the listed rows' centres."""
    bounds, found, listed = state.bounds, scratch.ranking, scratch.listed
    first = chunk * bounds.upper.shape[1]
    labels, upper, lower = bounds.labels[first:], bounds.upper[chunk], bounds.lower[chunk, group]
    for place in range(0, count, TILE):
        places, at = tile_range(place), tile_rows(listed, place, first)
        copy_across(state.centers.center_at, tile_rows(found.slot, place, 0), labels, at)
        copy_across(found.most, places, upper, at)
        copy_across(found.others, places, lower, at)
        if bounds.lower.shape[1] > 1:
            copy_across(found.least, places, scratch.leading, at)


@inline
def _take_away(state: State, scratch: Scratch, chunk: int, group: int, count: int) -> None:
    """Take in another group's ranking. Most of the listed rows only get a tighter lower bound."""
    centers, bounds, found, listed = state.centers, state.bounds, scratch.ranking, scratch.listed
    first, leading = chunk * bounds.upper.shape[1], scratch.leading
    labels, upper, lower = bounds.labels[first:], bounds.upper[chunk], bounds.lower[chunk]
    for start in range(0, count, TILE):
        at = tile_rows(listed, start, first)
        rivals = bits_not_above(load(found.least, start), gather(upper, at, 0))
        rivals &= (1 << min(TILE, count - start)) - 1
        copy_across(found.least, tile_range(start), lower[group], at)
        while rivals:
            place = start + lowest_bit(rivals)
            rivals &= rivals - 1
            i, center = listed[place] - first, centers.center_at[found.slot[place]]
            if center == labels[i] or found.least[place] < leading[i]:
                lower[centers.group_of[labels[i]], i] = leading[i]
                labels[i], leading[i] = center, found.least[place]
                upper[i], lower[group, i] = found.most[place], found.others[place]


@inline
def _rank_homes(rows: Rows, state: State, scratch: Scratch, chunk: int, n_doubtful: int) -> None:
    """Rank each doubtful row on the group that holds its centre."""
    doubtful, listed, homes = scratch.doubtful, scratch.listed, scratch.spare
    groups, labels = state.bounds.group_drift.size, state.bounds.labels
    for place in range(n_doubtful if groups > 1 else 0):
        homes[place] = state.centers.group_of[np.uint64(max(labels[np.uint32(doubtful[place])], 0))]
    for group in range(groups):
        count = n_doubtful
        if groups > 1:
            count = list_equal(homes, n_doubtful, group, listed)
            for place in range(count):
                listed[place] = doubtful[np.uint32(listed[place])]
        if count:
            rank(rows, state.centers, group, listed, count, scratch.ranking)
            _take_home(state, scratch, chunk, group, count)


@inline
def _rank_rivals(rows: Rows, state: State, scratch: Scratch, chunk: int) -> None:
    """Rank rows on each group that their bounds leave in reach, after two quicker tests.

    A test goes on for as long as it spares enough rows: gaps one in 8, and sketches one in 2.
    """
    bounds, listed, floors = state.bounds, scratch.listed, scratch.ranking.least
    first, size = chunk_span(bounds, chunk)
    gap_credit = size if state.spacing.gaps.size else 0
    # At first few rows are spared, until each has met a near centre.
    sketch_credit = 4 * size if scratch.labels_before[0] < 0 else size // 16 + 1
    ahead = first + size  # The next chunk is fetched meanwhile, if the cache can hold both.
    end = min(ahead + size, rows.n_rows) if state.sketches.rows.shape[1] <= _CACHED_WORDS else 0
    for group in range(bounds.group_drift.size):
        lower = bounds.lower[chunk][group : group + 1]
        count = list_overlaps(lower, bounds.upper[chunk], first, size, listed)
        if count and gap_credit > 0:
            gap_floors(state, chunk, group, listed, count, floors)
            tried, count = count, raise_bounds(bounds, chunk, group, listed, count, floors)
            gap_credit += 7 * tried - 8 * count
        if count and sketch_credit > 0 and state.sketches.rows.size:
            slots, wanted = group_slots(state.centers, group), (ahead, end)
            ahead = sketch_floors(rows, state.sketches, slots, listed, count, wanted, floors)
            tried, count = count, raise_bounds(bounds, chunk, group, listed, count, floors)
            sketch_credit += tried - 2 * count
        if count:
            rank(rows, state.centers, group, listed, count, scratch.ranking)
            _take_away(state, scratch, chunk, group, count)


@inline
def _list_moves(state: State, scratch: Scratch, chunk: int) -> None:
    (first, size), moves = chunk_span(state.bounds, chunk), state.moves
    labels, before = state.bounds.labels[first:], scratch.labels_before
    for i in range(size):
        scratch.spare[i] = labels[i] != before[i]
    moves.counts[chunk] = list_equal(scratch.spare, size, index(1), scratch.listed)
    for place in range(moves.counts[chunk]):
        at = np.uint32(scratch.listed[place])
        moves.rows[chunk, place] = first + at
        moves.left[chunk, place], moves.joined[chunk, place] = before[at], labels[at]


@routine
def assign_chunk(rows: Rows, state: State, scratch: Scratch, chunk: int) -> None:
    """Relabel a chunk's rows, and list those that moved."""
    bounds, listed, before = state.bounds, scratch.listed, scratch.labels_before
    first, size = chunk_span(bounds, chunk)
    labels, upper, lower = bounds.labels[first:], bounds.upper[chunk], bounds.lower[chunk]
    for i in range(size):
        before[i] = labels[i]
    pad(before, size)  # `loosen` looks up whole vectors of them.
    if labels[0] >= 0:
        loosen(state, scratch, chunk)
    has_groups = len(lower) > 1
    count = list_overlaps(lower, upper, first, size, scratch.doubtful if has_groups else listed)
    state.moves.counts[chunk] = 0
    if not count:
        return
    _rank_homes(rows, state, scratch, chunk, count)
    if has_groups:
        _rank_rivals(rows, state, scratch, chunk)
    count = list_overlaps(lower, upper, first, size, listed)
    for place in range(count):
        prefetch_values(rows, index(listed[min(place + 1, count - 1)]))
        settle(rows, state, chunk, index(listed[place]))
    _list_moves(state, scratch, chunk)
