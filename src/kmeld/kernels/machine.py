"""Single instructions that Numba does not offer."""

import platform
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from kmeld.kernels.compiler import instruction
from kmeld.kernels.vectors import Definition, address, call, repeat


@instruction
def lowest_bit(_: Any, bits: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), lower


@instruction
def count_bits(_: Any, bits: Any) -> Definition:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(values[0])


@instruction
def store_eight(_: Any, array: Any, at: Any, table: Any, start: Any, offset: Any) -> Definition:
    """array[at:at + 8] = table[start:start + 8] + offset, from bytes to int32."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 8) for bits in (8, 32))

    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        target = builder.bitcast(address(context, builder, array, *values[:2]), wide.as_pointer())
        source = builder.bitcast(
            address(context, builder, table, *values[2:4]), narrow.as_pointer()
        )
        steps = builder.zext(builder.load(source, align=1), wide)
        builder.store(builder.add(steps, repeat(builder, values[4], 8)), target, align=4)

    return types.void(array, types.intp, table, types.intp, types.int32), lower


@instruction
def flat_as(_: Any, array: Any, item: Any) -> Definition:
    """The array's memory, flat, as values of a NumPy type."""
    pointer = types.CPointer(item.dtype)

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = address(context, builder, array, values[0], cgutils.intp_t(0))
        return builder.bitcast(start, context.get_value_type(pointer))

    return pointer(array, item), lower


def emit_prefetch(builder: Any, place: Any) -> None:
    pointer = builder.bitcast(place, cgutils.voidptr_t)
    for_reading, keep_close, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
    call(builder, ir.VoidType(), "llvm.prefetch.p0", pointer, for_reading, keep_close, as_data)


@instruction
def prefetch(_: Any, array: Any, position: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> None:
        emit_prefetch(builder, address(context, builder, array, *values))

    return types.void(array, types.intp), lower


@instruction
def pause(_: Any) -> Definition:
    """Tell the processor that this thread is waiting for another."""

    def lower(context: Any, builder: Any, *_: Any) -> None:
        if platform.machine().lower() in ("x86_64", "amd64"):
            call(builder, ir.VoidType(), "llvm.x86.sse2.pause")

    return types.void(), lower


@instruction
def atomic_read(_: Any, array: Any, position: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load_atomic(address(context, builder, array, *values), "acquire", 8)

    return types.int64(array, types.intp), lower


def _atomic(operation: str, array: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        pointer = address(context, builder, array, *values[:2])
        return builder.atomic_rmw(operation, pointer, values[2], "acq_rel")

    return types.int64(array, types.intp, types.int64), lower


@instruction
def atomic_add(_: Any, array: Any, position: Any, amount: Any) -> Definition:
    """Returns the value before."""
    return _atomic("add", array)


@instruction
def atomic_write(_: Any, array: Any, position: Any, value: Any) -> Definition:
    return _atomic("xchg", array)
