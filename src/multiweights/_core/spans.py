"""Arrays reduced to an address and a shape, for kernels that take many views.

A span is indexed, sliced and iterated as a C-contiguous array is, but indices must be neither
negative nor out of range, and slices have no step. Numba's own arrays provide for all of those
at each use, which doubles the time to compile and keeps loops from vectorising.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl, lower_builtin, lower_getattr
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import intrinsic, models, register_model

#: How many float64 values ``add_lanes`` adds.
LANES = 4


class Span(types.IterableType):  # type: ignore[misc]
    def __init__(self, dtype: Any, ndim: int) -> None:
        self.dtype, self.ndim = dtype, ndim
        super().__init__(f"span({dtype}, {ndim})")

    @property
    def iterator_type(self) -> "SpanIterator":
        return SpanIterator(self)

    def indexed(self, index: Any) -> Any:
        """The type of ``span[index]``: whole numbers, and perhaps a last slice."""
        parts = list(index) if isinstance(index, types.BaseTuple) else [index]
        if parts[-1] == types.slice2_type or isinstance(parts[-1], types.SliceLiteral):
            parts.pop()
        if not all(isinstance(part, types.Integer) for part in parts):
            raise TypeError(f"a span cannot be indexed by {index}")
        return Span(self.dtype, self.ndim - len(parts)) if len(parts) < self.ndim else self.dtype


class SpanIterator(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, span: Span) -> None:
        self.span = span
        super().__init__(f"iter({span})", span.indexed(types.intp))


@register_model(Span)
class _SpanModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Span) -> None:
        sizes = [(f"size{axis}", types.intp) for axis in range(kind.ndim)]
        super().__init__(manager, kind, [("data", types.CPointer(kind.dtype)), *sizes])


@register_model(SpanIterator)
class _IteratorModel(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: SpanIterator) -> None:
        members = [("span", kind.span), ("index", types.EphemeralPointer(types.intp))]
        super().__init__(manager, kind, members)


@infer_global(operator.getitem)
@infer_global(operator.setitem)
@infer_global(len)
class _Operations(AbstractTemplate):  # type: ignore[misc]
    def generic(self, args: Any, _keywords: Any) -> Any:
        if not isinstance(args[0], Span):
            return None
        if len(args) == 1:
            return types.intp(*args)
        item = args[0].indexed(args[1])
        return item(*args) if len(args) == 2 else types.none(*args[:2], item)


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = Span

    def resolve_shape(self, kind: Span) -> Any:
        return types.UniTuple(types.intp, kind.ndim)


def _fields(builder: Any, kind: Span, span: Any) -> list[Any]:
    return list(cgutils.unpack_tuple(builder, span, 1 + kind.ndim))


def _locate(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    """The address and the sizes of ``span[index]``."""
    data, *sizes = _fields(builder, kinds[0], values[0])
    parts = [(kinds[1], values[1])]
    if isinstance(kinds[1], types.BaseTuple):
        parts = list(
            zip(kinds[1], cgutils.unpack_tuple(builder, values[1], len(kinds[1])), strict=True)
        )
    for kind, value in parts:
        length, *sizes = sizes
        is_slice = isinstance(kind, types.SliceType)
        start = (
            builder.extract_value(value, 0)
            if is_slice
            else context.cast(builder, value, kind, types.intp)
        )
        offset = start
        for size in sizes:
            offset = builder.mul(offset, size, flags=["nsw"])
        data = builder.gep(data, [offset], inbounds=True)
        if is_slice:
            stop = builder.extract_value(value, 1)
            stop = builder.select(builder.icmp_signed("<", stop, length), stop, length)
            sizes = [builder.sub(stop, start), *sizes]
    return [data, *sizes]


def _item(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    fields = _locate(context, builder, kinds, values)
    if len(fields) > 1:
        return cgutils.pack_struct(builder, fields)
    return context.unpack_value(builder, kinds[0].dtype, fields[0])


@lower_builtin(operator.getitem, Span, types.Any)  # type: ignore[untyped-decorator]
def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _item(context, builder, signature.args, values)


@lower_builtin(operator.setitem, Span, types.Any, types.Any)  # type: ignore[untyped-decorator]
def _set(context: Any, builder: Any, signature: Any, values: Any) -> None:
    (address,) = _locate(context, builder, signature.args, values)
    context.pack_value(builder, signature.args[0].dtype, values[2], address)


@lower_builtin(len, Span)  # type: ignore[untyped-decorator]
def _length(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], 1)


@lower_getattr(Span, "shape")  # type: ignore[untyped-decorator]
def _shape(_context: Any, builder: Any, kind: Span, span: Any) -> Any:
    return cgutils.pack_array(builder, _fields(builder, kind, span)[1:])


@lower_builtin("getiter", Span)  # type: ignore[untyped-decorator]
def _iterate(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    index = cgutils.alloca_once_value(builder, context.get_constant(types.intp, 0))
    return cgutils.pack_struct(builder, [values[0], index])


@lower_builtin("iternext", SpanIterator)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _next(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    span, counter = cgutils.unpack_tuple(builder, values[0], 2)
    index = builder.load(counter)
    is_inside = builder.icmp_signed("<", index, builder.extract_value(span, 1))
    result.set_valid(is_inside)
    with builder.if_then(is_inside):
        result.yield_(_item(context, builder, (signature.args[0].span, types.intp), (span, index)))
        builder.store(cgutils.increment_index(builder, index), counter)


@intrinsic  # type: ignore[untyped-decorator]
def spans(_context: Any, arrays: Any) -> Any:
    """A tuple of C-contiguous arrays, named or not, as the same tuple of spans."""
    kinds = [Span(array.dtype, array.ndim) for array in arrays]
    result = types.BaseTuple.from_types(kinds, getattr(arrays, "instance_class", None))

    def build(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        made = []
        for kind, value in zip(
            arrays, cgutils.unpack_tuple(builder, values[0], len(arrays)), strict=True
        ):
            array = context.make_array(kind)(context, builder, value)
            sizes = cgutils.unpack_tuple(builder, array.shape, kind.ndim)
            made.append(cgutils.pack_struct(builder, [array.data, *sizes]))
        return context.make_tuple(builder, result, made)

    return result(arrays), build


@intrinsic  # type: ignore[untyped-decorator]
def flattened(_context: Any, matrix: Any) -> Any:
    """View a span of two dimensions as one row."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        data, n_rows, n_columns = _fields(builder, matrix, values[0])
        return cgutils.pack_struct(builder, [data, builder.mul(n_rows, n_columns)])

    return Span(matrix.dtype, 1)(matrix), build


@intrinsic  # type: ignore[untyped-decorator]
def add_lanes(_context: Any, target: Any, source: Any) -> Any:
    """``target[:LANES] += source[:LANES]`` as one addition, without a loop's checks for overlap."""

    def build(_context: Any, builder: Any, _signature: Any, values: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), LANES).as_pointer()
        into, added = (builder.bitcast(builder.extract_value(span, 0), vector) for span in values)
        total = builder.fadd(builder.load(into, align=8), builder.load(added, align=8))
        builder.store(total, into, align=8)

    return types.void(target, source), build
