"""Moving values between rows, lanes and tiles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kmeld.kernels.compiler import LANES, instruction, target_has
from kmeld.kernels.vectors import (
    FLOAT_TILE,
    FLOATS,
    SPREAD,
    TILE,
    WORDS,
    Definition,
    address,
    lanewise,
    shuffle,
)

BLOCK = 4
"""So many panels of a sparse screen lie side by side, for each stored value to meet at once."""
ROOM = BLOCK * TILE
HAS_PAIR_PRODUCTS = target_has("avx512bw" if LANES == 16 else "avx2")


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


@instruction
def spread(_: Any, matrix: Any, rows: Any, column: Any) -> Definition:
    """A tile whose vector r holds matrix[rows[r], column] in every lane. Unless 2-D, it is flat."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, numbers, at = values
        rows = cgutils.unpack_tuple(builder, numbers)
        places = [_place_in(context, builder, matrix, array, row, at) for row in rows]
        return cgutils.pack_array(builder, places)

    return SPREAD(matrix, rows, types.intp), lower


@instruction
def gather(_: Any, array: Any, rows: Any) -> Definition:
    """A vector whose lane i holds array[rows[i % TILE]]."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vector = ir.VectorType(ir.FloatType(), TILE)(None)
        for lane, number in enumerate(cgutils.unpack_tuple(builder, values[1])):
            value = builder.load(address(context, builder, array, values[0], number))
            vector = builder.insert_element(vector, value, ir.IntType(32)(lane))
        return shuffle(builder, vector, vector, [lane % TILE for lane in range(LANES)])

    return FLOATS(array, rows), lower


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
        vector = FLOATS.register(None)
        for lane, place in enumerate(_listed_places(context, builder, signature.args, values)):
            vector = builder.insert_element(vector, builder.load(place), ir.IntType(32)(lane))
        return vector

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
def vector_at(_: Any, tile: Any, row: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        memory = cgutils.alloca_once_value(builder, values[0])
        return builder.load(cgutils.gep_inbounds(builder, memory, 0, values[1]))

    return FLOATS(tile, types.intp), lower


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


@instruction
def add_pair_products(_: Any, left: Any, right: Any, sums: Any) -> Definition:
    """Read each lane of `left` and `right` as two int16, and add their dot product to an int32."""
    shorts = ir.VectorType(ir.IntType(16), 2 * LANES)

    def emit(builder: Any, *vectors: Any) -> Any:
        pairs = [builder.bitcast(vector, shorts) for vector in vectors[:2]]
        if HAS_PAIR_PRODUCTS:
            name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
            signature = ir.FunctionType(WORDS, [shorts, shorts])
            dots = builder.call(
                cgutils.get_or_insert_function(builder.module, signature, name), pairs
            )
        else:
            wide = ir.VectorType(ir.IntType(32), 2 * LANES)
            products = builder.mul(*(builder.sext(pair, wide) for pair in pairs))
            halves = (list(range(first, 2 * LANES, 2)) for first in (0, 1))
            dots = builder.add(*(shuffle(builder, products, products, half) for half in halves))
        total = builder.add(builder.bitcast(vectors[2], WORDS), dots)
        return builder.bitcast(total, vectors[2].type)

    return lanewise(emit, left, right, sums)


@instruction
def from_integers(_: Any, sums: Any) -> Definition:
    """The float32 values of what `add_pair_products` summed."""
    return lanewise(lambda b, bits: b.sitofp(b.bitcast(bits, WORDS), bits.type), sums)
