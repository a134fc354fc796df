"""Pass listed rows by a run of centres, keeping each row's two least screen costs."""

from typing import Any, NamedTuple

import numpy as np

from kmeld.arrays import Float32Array, Int32Array
from kmeld.kernels.compiler import LANES, by_layout, inline, routine
from kmeld.kernels.fetching import prefetch_narrow, prefetch_run
from kmeld.kernels.images import costs_across, sum_block, tile_costs, transpose
from kmeld.kernels.panels import Centers
from kmeld.kernels.rows import Rows
from kmeld.kernels.tiles import BLOCK, ROOM, gather, stack_room, tile_rows
from kmeld.kernels.tournament import two_least_across, two_least_within
from kmeld.kernels.vectors import TILE, floats, maximum, minimum, store, where_less

PADDING = 8 * TILE
"""Spare places at the end of every list of rows, since the kernel works on whole tiles."""
_NARROW, _WORDS_PER_CENTER = 32, 3


class Ranking(NamedTuple):
    """For each listed row, what the screen says of one group of centres."""

    slot: Int32Array  # of the centre that looks nearest
    least: Float32Array  # no centre is nearer than this
    most: Float32Array  # that centre is no farther than this
    others: Float32Array  # no other centre is nearer than this


@inline
def pad(listed: Int32Array, count: int) -> None:
    last = listed[count - 1]
    for place in range(count, count + PADDING):
        listed[np.uint64(place)] = last


@inline
def _merge(leaders: Any, newcomers: Any, first_slot: int) -> tuple[Any, Any, Any]:
    """The two least costs so far, and the slot that the least one's lane counts from."""
    (best, second, slot), (least, next_least) = leaders, newcomers
    second = minimum(maximum(best, least), minimum(next_least, second))
    return minimum(least, best), second, where_less(least, best, first_slot, slot)


@inline
def _keep(out: Ranking, first: int, leaders: Any, lengths: Any) -> None:
    store(out.least, first, leaders[0])
    store(out.others, first, leaders[1])
    store(out.slot, first, leaders[2])
    store(out.most, first, lengths)


@routine
def _scan_panels(
    rows: Rows, centers: Centers, slots: Any, listed: Int32Array, count: int, out: Ranking
) -> None:
    """With centres in the lanes."""
    room, first_panel, last_panel = stack_room(), slots[0] // LANES, -(-slots[1] // LANES)
    for first in range(0, count, TILE):
        numbers, coming = tile_rows(listed, first, 0), tile_rows(listed, first + TILE, 0)
        leaders = floats(np.inf), floats(np.inf), floats(slots[0])
        for panel in range(first_panel, last_panel):
            if panel % BLOCK == 0:
                sum_block(rows, numbers, centers, panel, last_panel - panel, room)
            costs = tile_costs(rows, numbers, coming, centers, panel, room)
            leaders = _merge(leaders, two_least_within(costs), panel * LANES)
        _keep(out, first, leaders, gather(rows.lengths, numbers, 0))


@inline
def _transposing_pays(screen: Float32Array, centers: int) -> Any:
    """It makes ranking cheaper, and leaves no half of a panel empty, but it waits for memory."""
    if centers <= TILE < LANES and screen.size <= 2**21:
        return screen.shape[1] <= ROOM
    return screen.shape[1] <= min(_NARROW, _WORDS_PER_CENTER * centers)


def _scan_dense(
    rows: Any, centers: Centers, slots: Any, listed: Int32Array, count: int, out: Ranking
) -> None:
    """With rows in the lanes, where that pays."""
    if not _transposing_pays(rows.screen, slots[1] - slots[0]):
        _scan_panels(rows, centers, slots, listed, count, out)
        return
    room = stack_room()
    # Rows that pass through a small screen are fetched meanwhile, a share for each tile.
    share = -(-LANES * TILE // slots[1]) if rows.n_rows > len(rows.screen) else 0
    for first in range(0, count, LANES):
        prefetch_narrow(rows, listed, first + 2 * LANES)
        lengths = transpose(rows, listed, first, room)
        leaders = floats(np.inf), floats(np.inf), floats(slots[0])
        for slot in range(slots[0], slots[1], TILE):
            if share:
                prefetch_run(rows, len(rows.screen) + first + slot // TILE * share, share)
            costs = costs_across(rows, room, lengths, centers, slot)
            leaders = _merge(leaders, two_least_across(costs), slot)
        _keep(out, first, leaders, lengths)


def _scan_sparse(
    rows: Any, centers: Centers, slots: Any, listed: Int32Array, count: int, out: Ranking
) -> None:
    _scan_panels(rows, centers, slots, listed, count, out)


scan = by_layout(_scan_dense, _scan_sparse)
"""Leaves in a ranking: two least costs in `least` and `others`, and the row's length in `most`."""
