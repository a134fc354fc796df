"""Dot products of small integers, which lie in the bits of a vector's lanes."""

from functools import reduce
from typing import Any

from llvmlite import ir

from kmeld.kernels.compiler import LANES, instruction, target_has
from kmeld.kernels.vectors import FLOATS, WORDS, Definition, call, lanewise, shuffle

HAS_PAIR_PRODUCTS = target_has("avx512bw" if LANES == 16 else "avx2")
HAS_QUAD_PRODUCTS = target_has("avx512vnni") or (LANES == 8 and target_has("avxvnni"))


def _portable_dots(builder: Any, bits: int, widen_left: Any, left: Any, right: Any) -> Any:
    """Each lane's dot product, of the integers of so many bits in it."""
    each = 32 // bits
    narrow, wide = (ir.VectorType(ir.IntType(size), each * LANES) for size in (bits, 32))
    left, right = builder.bitcast(left, narrow), builder.bitcast(right, narrow)
    products = builder.mul(widen_left(left, wide), builder.sext(right, wide))
    places = (list(range(first, each * LANES, each)) for first in range(each))
    return reduce(builder.add, (shuffle(builder, products, products, some) for some in places))


@instruction
def add_pair_products(_: Any, left: Any, right: Any, sums: Any) -> Definition:
    """Read each lane of `left` and `right` as two int16, and add their dot product to an int32."""
    shorts = ir.VectorType(ir.IntType(16), 2 * LANES)

    def emit(builder: Any, *vectors: Any) -> Any:
        pairs = [builder.bitcast(vector, shorts) for vector in vectors[:2]]
        if HAS_PAIR_PRODUCTS:
            name = "llvm.x86.avx512.pmaddw.d.512" if LANES == 16 else "llvm.x86.avx2.pmadd.wd"
            dots = call(builder, WORDS, name, *pairs)
        else:
            dots = _portable_dots(builder, 16, builder.sext, *pairs)
        total = builder.add(builder.bitcast(vectors[2], WORDS), dots)
        return builder.bitcast(total, FLOATS.register)

    return lanewise(emit, left, right, sums)


@instruction
def add_quad_products(_: Any, left: Any, right: Any, sums: Any) -> Definition:
    """The same with four bytes, which are unsigned in `left`."""

    def emit(builder: Any, *vectors: Any) -> Any:
        unsigned, signed, total = (builder.bitcast(vector, WORDS) for vector in vectors)
        if HAS_QUAD_PRODUCTS:
            name = f"llvm.x86.avx512.vpdpbusd.{32 * LANES}"
            total = call(builder, WORDS, name, total, unsigned, signed)
        else:
            total = builder.add(total, _portable_dots(builder, 8, builder.zext, unsigned, signed))
        return builder.bitcast(total, FLOATS.register)

    return lanewise(emit, left, right, sums)


@instruction
def from_integers(_: Any, sums: Any) -> Definition:
    """The float32 values of sums of integer products."""
    return lanewise(lambda b, bits: b.sitofp(b.bitcast(bits, WORDS), bits.type), sums)
