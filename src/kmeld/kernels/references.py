"""Named tuples passed by address.

Numba passes a tuple as all its words, some hundreds for the state of a run. That makes each call
slow, and each function slow to compile. A reference reads like the tuple, and is one word.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from kmeld.kernels.compiler import instruction
from kmeld.kernels.vectors import Definition

Fields = TypeVar("Fields")
_OWNERS = [cgutils.voidptr_t] * 2
"""How an array begins. Only reference counts need these."""


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: Any) -> None:
        self.target, self.fields = target, target.fields
        super().__init__(f"Reference({target})")

    def field(self, name: str) -> Any:
        kind = self.target[self.fields.index(name)]
        return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return kind.field(name) if name in kind.fields else None


def _read(builder: Any, place: Any) -> Any:
    """Load word by word, telling LLVM that no store changes them, so that they leave loops."""
    layout = place.type.pointee
    if not isinstance(layout, ir.Aggregate):
        word = builder.load(place)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    value, is_array = layout(None), list(layout.elements)[:2] == _OWNERS
    for at in range(len(_OWNERS) if is_array else 0, len(layout)):
        part = _read(builder, cgutils.gep_inbounds(builder, place, 0, at))
        value = builder.insert_value(value, part, at)
    return value


def _lower_field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    place = cgutils.gep_inbounds(builder, pointer, 0, kind.fields.index(name))
    return place if isinstance(kind.field(name), Reference) else _read(builder, place)


lower_getattr_generic(Reference)(_lower_field)


@instruction
def _refer(_: Any, fields: Any) -> Definition:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        memory = cgutils.alloca_once_value(builder, values[0])
        # An empty assembly block hides the address, so no load can move ahead of that store.
        opaque = ir.FunctionType(memory.type, [memory.type])
        return builder.asm(opaque, "", "=r,0,~{memory}", [memory], side_effect=True)

    return Reference(fields)(fields), lower


refer = cast(Callable[[Fields], Fields], _refer)
"""A reference to a named tuple, good until the calling function returns."""


@instruction
def read_only(_: Any, array: Any) -> Definition:
    """The same array, with the type that rows have."""
    frozen = array.copy(readonly=True)
    return frozen(frozen), lambda context, builder, _, values: values[0]


@instruction
def referent(_: Any, reference: Any) -> Definition:
    """A copy of the tuple itself, to be put in another."""
    return reference.target(reference), lambda context, builder, _, values: builder.load(values[0])
