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
    Definition,
    address,
    lanewise,
    shuffle,
)

HAS_PAIR_PRODUCTS = target_has("avx512bw" if LANES == 16 else "avx2")
_WORDS = ir.VectorType(ir.IntType(32), LANES)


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


@instruction
def spread(_: Any, matrix: Any, rows: Any, column: Any) -> Definition:
    """A tile whose vector r holds matrix[rows[r], column] in every lane. 1-D is one column."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array, numbers, at = values
        shape = context.make_array(matrix)(context, builder, array).shape
        width = builder.extract_value(shape, 1) if matrix.ndim == 2 else at.type(1)
        places = []
        for number in cgutils.unpack_tuple(builder, numbers):
            start = address(context, builder, matrix, array, builder.mul(number, width))
            places.append(builder.gep(start, [at]))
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
def two_least(_: Any, tile: Any) -> Definition:
    """The least and the next least of each of a tile's vectors, those of vector r in lane r.

    The low bits of each value are replaced by its lane, for `lane_of` to read. A tournament: each
    round halves the number of vectors, and the lanes that each of them has left. Values compare
    as integers, which is faster and misorders only negative ones, that all stand for zero.
    """
    everywhere = range(LANES)
    evens = [(at & ~3) + 2 * (at & 1) + (LANES if at & 2 else 0) for at in everywhere]
    neighbours = (evens, [at + 1 for at in evens])
    kept = [at + (LANES if at & 4 else 0) for at in everywhere]
    rounds = [neighbours, neighbours, (kept, [at ^ 4 for at in kept])]
    if LANES > TILE:
        rounds.append((list(everywhere), [at ^ TILE for at in everywhere]))

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def least(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed("<", a, b), a, b)

        def marked(vector: Any) -> Any:
            bits = builder.and_(builder.bitcast(vector, _WORDS), _WORDS([-LANES] * LANES))
            return builder.or_(bits, _WORDS(list(everywhere)))

        def meet(vectors: list[Any], lanes: Any) -> list[list[Any]]:
            pairs = zip(vectors[::2], vectors[1::2] or vectors, strict=False)
            return [[shuffle(builder, *pair, side) for side in lanes] for pair in pairs]

        bests = [marked(vector) for vector in cgutils.unpack_tuple(builder, values[0], TILE)]
        seconds: list[Any] = []
        for lanes in rounds:
            matches, earlier = meet(bests, lanes), meet(seconds, lanes)
            bests = [least(a, b) for a, b in matches]
            seconds = [builder.select(builder.icmp_signed(">", a, b), a, b) for a, b in matches]
            for match, pair in enumerate(earlier):
                seconds[match] = least(seconds[match], least(*pair))
        winners = [builder.bitcast(bits[0], FLOATS.register) for bits in (bests, seconds)]
        return cgutils.pack_array(builder, winners)

    return types.UniTuple(FLOATS, 2)(tile), lower


@instruction
def lane_of(_: Any, vector: Any) -> Definition:
    def emit(builder: Any, values: Any) -> Any:
        lanes = builder.and_(builder.bitcast(values, _WORDS), _WORDS([LANES - 1] * LANES))
        return builder.sitofp(lanes, values.type)

    return lanewise(emit, vector)


@instruction
def add_pair_products(_: Any, left: Any, right: Any, sums: Any) -> Definition:
    """Read each lane of `left` and `right` as two int16, and add their dot product to an int32."""
    shorts = ir.VectorType(ir.IntType(16), 2 * LANES)

    def emit(builder: Any, *vectors: Any) -> Any:
        pairs = [builder.bitcast(vector, shorts) for vector in vectors[:2]]
        if HAS_PAIR_PRODUCTS:
            name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
            signature = ir.FunctionType(_WORDS, [shorts, shorts])
            dots = builder.call(
                cgutils.get_or_insert_function(builder.module, signature, name), pairs
            )
        else:
            wide = ir.VectorType(ir.IntType(32), 2 * LANES)
            products = builder.mul(*(builder.sext(pair, wide) for pair in pairs))
            halves = (list(range(first, 2 * LANES, 2)) for first in (0, 1))
            dots = builder.add(*(shuffle(builder, products, products, half) for half in halves))
        total = builder.add(builder.bitcast(vectors[2], _WORDS), dots)
        return builder.bitcast(total, vectors[2].type)

    return lanewise(emit, left, right, sums)


@instruction
def from_integers(_: Any, sums: Any) -> Definition:
    """The float32 values of what `add_pair_products` summed."""
    return lanewise(lambda b, bits: b.sitofp(b.bitcast(bits, _WORDS), bits.type), sums)
