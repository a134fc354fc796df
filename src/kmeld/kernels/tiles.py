"""Moving values between rows, lanes and tiles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kmeld.kernels.compiler import LANES, instruction
from kmeld.kernels.machine import emit_prefetch
from kmeld.kernels.vectors import (
    FLOAT_TILE,
    FLOATS,
    SPREAD,
    TILE,
    Definition,
    address,
    shuffle,
)

BLOCK = 4
"""So many panels of a sparse screen lie side by side, for each stored value to meet at once."""
ROOM = 3 * BLOCK * TILE
"""Vectors on the stack: enough for a block's tiles, or for transposed rows of so many words."""


@instruction
def tile_range(_: Any, first: Any) -> Definition:
    """TILE positions, counting from `first`."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        places = [builder.add(values[0], values[0].type(step)) for step in range(TILE)]
        return cgutils.pack_array(builder, places)

    return types.UniTuple(types.intp, TILE)(types.intp), lower


@instruction
def tile_rows(_: Any, listed: Any, position: Any, base: Any) -> Definition:
    """TILE row numbers from a list, each less `base`."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, first, offset = values
        places = [builder.add(first, first.type(row)) for row in range(TILE)]
        numbers = [builder.load(address(context, builder, listed, array, at)) for at in places]
        rows = [builder.sub(builder.zext(number, offset.type), offset) for number in numbers]
        return cgutils.pack_array(builder, rows)

    return types.UniTuple(types.intp, TILE)(listed, types.intp, types.intp), lower


@instruction
def copy_across(_: Any, source: Any, places: Any, target: Any, rows: Any) -> Definition:
    """target[rows] = source[places]. All loads come first, so none waits on a store's address."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        items = [
            builder.load(address(context, builder, source, values[0], place))
            for place in cgutils.unpack_tuple(builder, values[1])
        ]
        for item, row in zip(items, cgutils.unpack_tuple(builder, values[3]), strict=True):
            builder.store(item, address(context, builder, target, values[2], row))

    return types.void(source, places, target, rows), lower


def _place_in(context: Any, builder: Any, kind: Any, matrix: Any, row: Any, column: Any) -> Any:
    shape = context.make_array(kind)(context, builder, matrix).shape
    width = builder.extract_value(shape, 1) if kind.ndim == 2 else row.type(1)
    return builder.gep(address(context, builder, kind, matrix, builder.mul(row, width)), [column])


def _tile_places(context: Any, builder: Any, kind: Any, values: Any) -> list[Any]:
    matrix, numbers, column = values
    rows = cgutils.unpack_tuple(builder, numbers)
    return [_place_in(context, builder, kind, matrix, row, column) for row in rows]


@instruction
def spread(_: Any, matrix: Any, rows: Any, column: Any) -> Definition:
    """A tile whose vector r holds matrix[rows[r], column] in every lane. Unless 2-D, it is flat."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return cgutils.pack_array(builder, _tile_places(context, builder, matrix, values))

    return SPREAD(matrix, rows, types.intp), lower


@instruction
def prefetch_tile(_: Any, matrix: Any, rows: Any, column: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        for place in _tile_places(context, builder, matrix, values):
            emit_prefetch(builder, place)

    return types.void(matrix, rows, types.intp), lower


def _loaded_into_lanes(builder: Any, places: list[Any]) -> Any:
    vector = ir.VectorType(ir.FloatType(), len(places))(None)
    for lane, place in enumerate(places):
        vector = builder.insert_element(vector, builder.load(place), ir.IntType(32)(lane))
    return shuffle(builder, vector, vector, [lane % len(places) for lane in range(LANES)])


@instruction
def gather(_: Any, matrix: Any, rows: Any, column: Any) -> Definition:
    """A vector whose lane i holds matrix[rows[i % TILE], column]."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _loaded_into_lanes(builder, _tile_places(context, builder, matrix, values))

    return FLOATS(matrix, rows, types.intp), lower


def _listed_places(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The addresses of matrix[listed[first + lane], column]."""
    (matrix, listed), (array, numbers, first, column) = kinds[:2], values[:4]
    places = []
    for lane in range(LANES):
        at = address(context, builder, listed, numbers, builder.add(first, first.type(lane)))
        row = builder.zext(builder.load(at), first.type)
        places.append(_place_in(context, builder, matrix, array, row, column))
    return places


@instruction
def gather_column(_: Any, matrix: Any, listed: Any, first: Any, column: Any) -> Definition:
    """A column of LANES listed rows."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _loaded_into_lanes(builder, _listed_places(context, builder, signature.args, values))

    return FLOATS(matrix, listed, types.intp, types.intp), lower


@instruction
def gather_four_columns(_: Any, matrix: Any, listed: Any, first: Any, column: Any) -> Definition:
    """Four columns of LANES listed rows, by transposing squares of four rows."""
    quad = ir.VectorType(ir.FloatType(), 4)

    def in_each_square(*picks: int) -> list[int]:
        return [at + pick % 4 + LANES * (pick // 4) for at in range(0, LANES, 4) for pick in picks]

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = _listed_places(context, builder, signature.args, values)
        rows = [builder.load(builder.bitcast(at, quad.as_pointer()), align=4) for at in places]
        while len(rows) > 4:  # Rows r, r + 4... end up side by side.
            both = list(range(2 * rows[0].type.count))
            lefts = [at for at in range(len(rows)) if not at & 4]
            rows = [shuffle(builder, rows[at], rows[at + 4], both) for at in lefts]
        columns = []
        for picks in (in_each_square(0, 4, 1, 5), in_each_square(2, 6, 3, 7)):
            low, high = (shuffle(builder, rows[at], rows[at + 1], picks) for at in (0, 2))
            columns.append(shuffle(builder, low, high, in_each_square(0, 1, 4, 5)))
            columns.append(shuffle(builder, low, high, in_each_square(2, 3, 6, 7)))
        return cgutils.pack_array(builder, columns)

    return types.UniTuple(FLOATS, 4)(matrix, listed, types.intp, types.intp), lower


@instruction
def first_of(_: Any, tile: Any) -> Definition:
    """A tile's first vector. LLVM drops the work on the others."""
    return FLOATS(tile), lambda context, builder, _, values: builder.extract_value(values[0], 0)


@instruction
def store_tile(_: Any, array: Any, position: Any, tile: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        place = address(context, builder, array, *values[:2])
        builder.store(values[2], builder.bitcast(place, values[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, tile), lower


@instruction
def stack_room(_: Any) -> Definition:
    """Room for ROOM vectors, good until the calling function returns."""

    def lower(context: Any, builder: Any, *_: Any) -> Any:
        room = cgutils.alloca_once(builder, FLOATS.register, size=ROOM)
        return builder.bitcast(room, ir.FloatType().as_pointer())

    return types.CPointer(types.float32)(), lower


@instruction
def tile_at(_: Any, room: Any, number: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        tiles = builder.bitcast(values[0], context.get_value_type(FLOAT_TILE).as_pointer())
        return builder.load(builder.gep(tiles, [values[1]]), align=4)

    return FLOAT_TILE(room, types.intp), lower
