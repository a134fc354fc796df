"""The least and the next least of a tile's values.

The low bits of each value are replaced by its centre's lane, for `lane_of` to read. Values compare
as integers, which is faster and misorders only negative ones, that all stand for zero.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils

from kmeld.kernels.compiler import LANES, instruction
from kmeld.kernels.vectors import FLOATS, TILE, WORDS, Definition, lanewise, lesser, shuffle

Pairing = Callable[[Any, list[Any]], list[Any]]
"""Makes half as many pairs of vectors, whose lanes meet in a round."""


def _tournament(tile: Any, marks: list[Any], rounds: list[Pairing]) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def least(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed("<", a, b), a, b)

        def marked(vector: Any, mark: Any) -> Any:
            bits = builder.and_(builder.bitcast(vector, WORDS), WORDS([-LANES] * LANES))
            return builder.or_(bits, WORDS(mark))

        bests = list(map(marked, cgutils.unpack_tuple(builder, values[0], TILE), marks))
        seconds: list[Any] = []
        for pair_up in rounds:
            matches, earlier = pair_up(builder, bests), pair_up(builder, seconds)
            bests = [least(a, b) for a, b in matches]
            seconds = [builder.select(builder.icmp_signed(">", a, b), a, b) for a, b in matches]
            for match, pair in enumerate(earlier):
                seconds[match] = least(seconds[match], least(*pair))
        winners = [builder.bitcast(bits[0], FLOATS.register) for bits in (bests, seconds)]
        return cgutils.pack_array(builder, winners)

    return types.UniTuple(FLOATS, 2)(tile), lower


def _as_they_lie(_: Any, vectors: list[Any]) -> list[Any]:
    return list(zip(vectors[::2], vectors[1::2] or vectors, strict=False))


def _shuffled(*sides: list[int]) -> Pairing:
    return lambda builder, vectors: [
        [shuffle(builder, a, b, side) for side in sides] for a, b in _as_they_lie(builder, vectors)
    ]


def _halvings() -> list[Pairing]:
    """Rounds that each halve the lanes which a vector has left, and end with vector r in lane r."""
    everywhere = list(range(LANES))
    evens = [(at & ~3) + 2 * (at & 1) + (LANES if at & 2 else 0) for at in everywhere]
    neighbours = _shuffled(evens, [at + 1 for at in evens])
    kept = [at + (LANES if at & 4 else 0) for at in everywhere]
    rounds = [neighbours, neighbours, _shuffled(kept, [at ^ 4 for at in kept])]
    if LANES > TILE:
        rounds.append(_shuffled(everywhere, [at ^ TILE for at in everywhere]))
    return rounds


@instruction
def two_least_within(_: Any, tile: Any) -> Definition:
    """Of each vector, those of vector r in lane r."""
    return _tournament(tile, [list(range(LANES))] * TILE, _halvings())


@instruction
def least_within(_: Any, tile: Any) -> Definition:
    """The least alone, unmarked and of either sign."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, values[0], TILE)
        for pair_up in _halvings():
            vectors = [lesser(builder, *pair) for pair in pair_up(builder, vectors)]
        return vectors[0]

    return FLOATS(tile), lower


@instruction
def two_least_across(_: Any, tile: Any) -> Definition:
    """Of each lane, where vector r holds the costs to the centre in lane r."""
    return _tournament(tile, [[r] * LANES for r in range(TILE)], [_as_they_lie] * 3)


@instruction
def lane_of(_: Any, vector: Any) -> Definition:
    def emit(builder: Any, values: Any) -> Any:
        lanes = builder.and_(builder.bitcast(values, WORDS), WORDS([LANES - 1] * LANES))
        return builder.sitofp(lanes, values.type)

    return lanewise(emit, vector)
