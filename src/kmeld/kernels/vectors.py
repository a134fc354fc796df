"""Explicit SIMD for Numba.

A vector is LANES float32 values, DOUBLE_LANES float64 values, or a WORD of either. A tile is TILE
vectors, one for each of TILE rows. Arithmetic broadcasts as in NumPy: scalar to vector to tile.
Positions count elements from the start of a C-ordered array, and are not checked.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from kmeld.kernels.compiler import LANES, instruction

TILE = 8
DOUBLE_LANES = 8
WORD = 64
"""Values that are tested at once, for a word of bits. Arrays must reach to a multiple of it."""

Emitter = Callable[..., Any]
Definition = tuple[Any, Emitter]
_INT32 = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int, rows: int = 1) -> None:
        self.dtype, self.lanes, self.rows = dtype, lanes, rows
        super().__init__(f"{type(self).__name__}({rows}x{lanes}x{dtype})")

    @property
    def register(self) -> Any:
        element = ir.FloatType() if self.dtype == types.float32 else ir.DoubleType()
        return ir.VectorType(element, self.lanes)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        layout = kind.register if kind.rows == 1 else ir.ArrayType(kind.register, kind.rows)
        super().__init__(manager, kind, layout)


class Spread(Vector):
    """A tile of values in memory, each to be read into all lanes only as it is used.

    Reading them all first would take more registers than AVX2 has.
    """

    def __init__(self) -> None:
        super().__init__(types.float32, LANES, TILE)


@register_model(Spread)
class _SpreadModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Spread) -> None:
        super().__init__(manager, kind, ir.ArrayType(ir.FloatType().as_pointer(), TILE))


SPREAD = Spread()
FLOATS = Vector(types.float32, LANES)
DOUBLES = Vector(types.float64, DOUBLE_LANES)
FLOAT_TILE = Vector(types.float32, LANES, TILE)
WORDS = ir.VectorType(_INT32, LANES)


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))


def repeat(builder: Any, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, lanes)(None), scalar, _INT32(0))
    return shuffle(builder, single, single, [0] * lanes)


def address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    is_pointer = isinstance(kind, types.CPointer)
    data = array if is_pointer else context.make_array(kind)(context, builder, array).data
    return builder.gep(data, [position], inbounds=True)


def call(builder: Any, returns: Any, name: str, *operands: Any) -> Any:
    signature = ir.FunctionType(returns, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _llvm(name: str) -> Emitter:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = operands[0].type
        suffix = f"v{kind.count}{kind.element.intrinsic_name}"
        return call(builder, kind, f"{name}.{suffix}", *operands)

    return emit


def _widest(*kinds: Any) -> Any:
    vectors = [kind for kind in kinds if isinstance(kind, Vector)]
    widest = max(vectors, key=lambda kind: kind.rows, default=None)
    return FLOAT_TILE if isinstance(widest, Spread) else widest


def _each_row(emit: Emitter, context: Any, builder: Any, kinds: Any, values: Any, wide: Any) -> Any:
    def operand(kind: Any, value: Any, row: int) -> Any:
        if isinstance(kind, Spread):
            return repeat(builder, builder.load(builder.extract_value(value, row)), LANES)
        if isinstance(kind, Vector):
            return builder.extract_value(value, row) if kind.rows > 1 else value
        return repeat(builder, context.cast(builder, value, kind, wide.dtype), wide.lanes)

    pairs = list(zip(kinds, values, strict=True))
    return [
        emit(builder, *(operand(kind, value, row) for kind, value in pairs))
        for row in range(wide.rows)
    ]


def _broadcasting(emit: Emitter) -> Emitter:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = _each_row(emit, context, builder, signature.args, values, signature.return_type)
        return cgutils.pack_array(builder, rows) if len(rows) > 1 else rows[0]

    return lower


def lanewise(emit: Emitter, *kinds: Any) -> Definition:
    return _widest(*kinds)(*kinds), _broadcasting(emit)


def _define_operator(symbol: Any, emit: Emitter) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _widest(left, right))
    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(symbol, *kinds)(_broadcasting(emit))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)


def _if_less(builder: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), then, otherwise)


def lesser(builder: Any, left: Any, right: Any) -> Any:
    return _if_less(builder, left, right, left, right)


def _greater(builder: Any, left: Any, right: Any) -> Any:
    return _if_less(builder, right, left, left, right)


@instruction
def where_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Definition:
    return lanewise(_if_less, left, right, then, otherwise)


@instruction
def minimum(_: Any, left: Any, right: Any) -> Definition:
    """`right` where either is NaN."""
    return lanewise(lesser, left, right)


@instruction
def maximum(_: Any, left: Any, right: Any) -> Definition:
    """`right` where either is NaN."""
    return lanewise(_greater, left, right)


@instruction
def fma(_: Any, left: Any, right: Any, addend: Any) -> Definition:
    return lanewise(_llvm("llvm.fmuladd"), left, right, addend)


@instruction
def absolute(_: Any, vector: Any) -> Definition:
    return lanewise(_llvm("llvm.fabs"), vector)


@instruction
def root(_: Any, vector: Any) -> Definition:
    return lanewise(_llvm("llvm.sqrt"), vector)


@instruction
def add_squared_gaps(_: Any, left: Any, right: Any, sums: Any) -> Definition:
    def emit(builder: Any, a: Any, b: Any, addend: Any) -> Any:
        gaps = builder.fsub(a, b)
        return _llvm("llvm.fmuladd")(builder, gaps, gaps, addend)

    return lanewise(emit, left, right, sums)


@instruction
def add_absolute_gaps(_: Any, left: Any, right: Any, sums: Any) -> Definition:
    def emit(builder: Any, a: Any, b: Any, addend: Any) -> Any:
        return builder.fadd(_llvm("llvm.fabs")(builder, builder.fsub(a, b)), addend)

    return lanewise(emit, left, right, sums)


@instruction
def rounded(_: Any, vector: Any) -> Definition:
    return lanewise(_llvm("llvm.rint"), vector)


def _filled(result: Vector, value: Any) -> Definition:
    return result(value), _broadcasting(lambda _, vector: vector)


@instruction
def floats(_: Any, scalar: Any) -> Definition:
    return _filled(FLOATS, scalar)


@instruction
def doubles(_: Any, scalar: Any) -> Definition:
    return _filled(DOUBLES, scalar)


@instruction
def tile_of(_: Any, vector: Any) -> Definition:
    return _filled(FLOAT_TILE, vector)


def _load(result: Vector, array: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(array.dtype), result.lanes)
        pointer = builder.bitcast(address(context, builder, array, *values), stored.as_pointer())
        vector = builder.load(pointer, align=1, typ=stored)
        if array.dtype == types.int32:
            return builder.sitofp(vector, result.register)
        return vector if array.dtype == result.dtype else builder.fpext(vector, result.register)

    return result(array, types.intp), lower


@instruction
def load(_: Any, array: Any, position: Any) -> Definition:
    return _load(FLOATS, array)


@instruction
def load_doubles(_: Any, array: Any, position: Any) -> Definition:
    return _load(DOUBLES, array)


@instruction
def load_word(_: Any, array: Any, position: Any) -> Definition:
    return _load(
        Vector(array.dtype if array.dtype == types.float64 else types.float32, WORD), array
    )


@instruction
def store(_: Any, array: Any, position: Any, vector: Any) -> Definition:
    """Store a vector, rounded to the array's type."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        value = values[2]
        if array.dtype != vector.dtype:
            narrow = builder.fptrunc if array.dtype == types.float32 else builder.fptosi
            value = narrow(value, ir.VectorType(context.get_value_type(array.dtype), vector.lanes))
        pointer = address(context, builder, array, *values[:2])
        builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)

    return types.void(array, types.intp, vector), lower


def _folded(emit: Emitter, vector: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        left = values[0]
        while (half := left.type.count // 2) >= 1:
            low, high = list(range(half)), list(range(half, 2 * half))
            left = emit(builder, *(shuffle(builder, left, left, lanes) for lanes in (low, high)))
        return builder.extract_element(left, _INT32(0))

    return vector.dtype(vector), lower


@instruction
def total(_: Any, vector: Any) -> Definition:
    """The sum of the lanes, in a fixed order."""
    return _folded(ir.IRBuilder.fadd, vector)


@instruction
def greatest(_: Any, vector: Any) -> Definition:
    return _folded(_greater, vector)


@instruction
def bits_not_above(_: Any, left: Any, right: Any) -> Definition:
    """A bit for each lane, set unless left > right in all of a tile's vectors. NaN sets it."""
    wide = _widest(left, right)

    def emit(builder: Any, *operands: Any) -> Any:
        return builder.bitcast(builder.fcmp_unordered("<=", *operands), ir.IntType(wide.lanes))

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = _each_row(emit, context, builder, signature.args, values, wide)
        return builder.zext(reduce(builder.or_, rows), ir.IntType(64))

    return types.int64(left, right), lower
