"""Moving values between rows, lanes and tiles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kmeld.kernels.compiler import LANES, instruction
from kmeld.kernels.vectors import FLOAT_TILE, FLOATS, TILE, Definition, address, repeat, shuffle

_ROW_NUMBERS = types.UniTuple(types.intp, TILE)


@instruction
def tile_rows(_: Any, listed: Any, position: Any, mask: Any) -> Definition:
    """TILE row numbers from a list, each and-ed with `mask`."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, first, bits = values
        places = [builder.add(first, first.type(row)) for row in range(TILE)]
        numbers = [builder.load(address(context, builder, listed, array, at)) for at in places]
        masked = [builder.and_(builder.zext(number, bits.type), bits) for number in numbers]
        return cgutils.pack_array(builder, masked)

    return _ROW_NUMBERS(listed, types.intp, types.intp), lower


@instruction
def spread(_: Any, matrix: Any, rows: Any, column: Any) -> Definition:
    """A tile whose vector r holds matrix[rows[r], column] in every lane."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, numbers, at = values
        width = builder.extract_value(context.make_array(matrix)(context, builder, array).shape, 1)
        vectors = []
        for number in cgutils.unpack_tuple(builder, numbers):
            start = address(context, builder, matrix, array, builder.mul(number, width))
            vectors.append(repeat(builder, builder.load(builder.gep(start, [at])), LANES))
        return cgutils.pack_array(builder, vectors)

    return FLOAT_TILE(matrix, rows, types.intp), lower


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


@instruction
def vector_at(_: Any, tile: Any, row: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        memory = cgutils.alloca_once_value(builder, values[0])
        return builder.load(cgutils.gep_inbounds(builder, memory, 0, values[1]))

    return FLOATS(tile, types.intp), lower


@instruction
def with_vector(_: Any, tile: Any, row: Any, vector: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        memory = cgutils.alloca_once_value(builder, values[0])
        builder.store(values[2], cgutils.gep_inbounds(builder, memory, 0, values[1]))
        return builder.load(memory)

    return FLOAT_TILE(tile, types.intp, vector), lower


@instruction
def transpose(_: Any, tile: Any) -> Definition:
    """Transpose each square of TILE vectors by TILE lanes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        vectors = cgutils.unpack_tuple(builder, values[0], TILE)
        for bit in (1, 2, 4):  # Exchange this bit of the vector's number and of the lane's.
            low = [LANES + lane - bit if lane & bit else lane for lane in range(LANES)]
            high = [LANES + lane if lane & bit else lane + bit for lane in range(LANES)]
            vectors = [
                shuffle(builder, vectors[row & ~bit], vectors[row | bit], lanes)
                for row in range(TILE)
                for lanes in [high if row & bit else low]
            ]
        return cgutils.pack_array(builder, vectors)

    return FLOAT_TILE(tile), lower


@instruction
def upper_half(_: Any, vector: Any) -> Definition:
    """The lanes from TILE on, moved to the front, where there are such lanes."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes = [(lane + TILE) % LANES for lane in range(LANES)]
        return shuffle(builder, values[0], values[0], lanes)

    return FLOATS(vector), lower
