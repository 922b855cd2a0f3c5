"""SIMD for axes as short as the intents, which LLVM would unroll into scalar code.

`load` takes `width(hint)` numbers from an array into a register, and `gather` one number from each of several rows.
Kernels compute with those as NumPy would, to the bit, and `store` the result. The Python bodies say what each function
does, and run under NUMBA_DISABLE_JIT.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

Hint = tuple[int, ...]
Lanes = Any

_LONGEST_UNROLLED = 8
_CACHE_LINE = 64
AHEAD = 8  # How many episodes early a loop over a batch starts to `prefetch`.
BLOCK = 32  # The outputs of one `add_product`.
_INT = ir.IntType(32)


def unrolled(length: int) -> Hint:
    """Return a hint that an axis is short, and how long. Numba knows a tuple's length, and compiles once for each."""
    return (0,) * length if length <= _LONGEST_UNROLLED else ()


def aligned(*shape: int, dtype: type = np.float64) -> np.ndarray:
    """Return a zeroed array that starts on a cache line, so that no register straddles two."""
    padded: np.ndarray = np.zeros(math.prod(shape) + _CACHE_LINE, dtype)
    return padded[-padded.ctypes.data % _CACHE_LINE // padded.itemsize :][: math.prod(shape)].reshape(shape)


def check_shapes(hints: tuple[Hint, ...], arrays: tuple[np.ndarray, ...]) -> None:
    """Check the last axes of `arrays` against `hints`. From there on, LLVM knows their lengths and strides too."""


def length(hint: Hint, array: np.ndarray) -> int:
    """Return `len(array)`, as a constant if there is a hint of it."""
    return len(hint) or len(array)


def width(hint: Hint) -> int:
    """A short axis is taken whole, and a long one a number at a time."""
    return len(hint) or 1


def load(hint: Hint, array: np.ndarray, start: int) -> Lanes:
    """Read `width(hint)` numbers from `start` on, as float64."""
    return array[start : start + width(hint)].astype(np.float64)


def gather(array: np.ndarray, rows: tuple[int, ...], index: tuple[int, ...]) -> Lanes:
    """Read the same place in several rows, as float64. No store can change a tuple, so a loop finds the rows once."""
    return np.array([array[row][index] for row in rows], np.float64)


def as_tuple(hint: Hint, rows: np.ndarray) -> tuple[int, ...]:
    """Return the first `width(hint)` of `rows`, for `gather`."""
    return tuple(rows[: width(hint)])


def store(array: np.ndarray, start: int, lanes: Lanes) -> None:
    """Write into a contiguous float64 array, from `start` on."""
    array[start : start + len(lanes)] = lanes


def total(lanes: Lanes) -> float:
    """Add from left to right, as a plain loop would."""
    return reduce(operator.add, lanes)


def maximum(lanes: Lanes, others: Lanes) -> Lanes:
    return np.maximum(lanes, others)


def add_product(totals: np.ndarray, inputs: np.ndarray, weights: np.ndarray) -> None:
    """Add `inputs[K] @ weights[K, BLOCK]` to `totals[BLOCK]`. All are contiguous float32, and 4 divides K.

    Unlike BLAS, it sums in one order whatever the batch. That order is not NumPy's, so the last bits may differ.
    """
    totals += inputs @ weights


def prefetch(array: np.ndarray) -> None:
    """Start bringing a contiguous array into the processor's cache."""


class _Lanes(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(f"Lanes({count})")
        self.count = count


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.count))


def _lanes_type(count: int) -> Any:
    """One lane is a plain float, so that LLVM may vectorize a long loop in its own way."""
    return _Lanes(count) if count > 1 else types.float64


def _implements(function: Any, typer: Callable[..., Any], *kinds: Any) -> Callable[[Any], Any]:
    """Register the code of `function` for arguments of `kinds`. `typer` gives the type of its result."""
    type_callable(function)(lambda context: typer)
    return lower_builtin(function, *kinds)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, *indices: Any) -> Any:
    array = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(context, builder, kind, array, indices, boundscheck=context.enable_boundscheck)


def _pointers(context: Any, builder: Any, kind: Any, array: Any, start: Any, count: int) -> list[Any]:
    return [_pointer(context, builder, kind, array, builder.add(start, start.type(lane))) for lane in range(count)]


def _is_writable(array: Any) -> bool:
    return array.is_contig and array.mutable and array.dtype == types.float64


@_implements(check_shapes, lambda hints, arrays: types.none, types.BaseTuple, types.BaseTuple)
def _check_shapes(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    hints, kinds = signature.args
    for kind, array in zip(kinds, cgutils.unpack_tuple(builder, args[1], len(kinds)), strict=True):
        shape = cgutils.unpack_tuple(builder, context.make_array(kind)(context, builder, array).shape)
        for hint, found in zip(hints, shape[-len(hints) :], strict=True):
            if len(hint):
                with cgutils.if_unlikely(builder, builder.icmp_signed("!=", found, found.type(len(hint)))):
                    context.call_conv.return_user_exc(builder, ValueError, ("an axis is not as long as its hint",))
    return context.get_dummy_value()


@_implements(length, lambda hint, array: types.intp, types.BaseTuple, types.Array)
def _length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    hint, kind = signature.args
    if len(hint):
        return context.get_constant(types.intp, len(hint))
    return builder.extract_value(context.make_array(kind)(context, builder, args[1]).shape, 0)


@_implements(width, lambda hint: types.intp, types.BaseTuple)
def _width(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.get_constant(types.intp, width(signature.args[0]))


@_implements(load, lambda hint, array, start: _lanes_type(width(hint)), types.BaseTuple, types.Array, types.Integer)
def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    hint, kind, index = signature.args
    start = context.cast(builder, args[2], index, types.intp)
    pointers = _pointers(context, builder, kind, args[1], start, width(hint))
    if len(pointers) == 1:
        lanes = builder.load(pointers[0])
    elif kind.is_contig:
        whole = ir.VectorType(context.get_data_type(kind.dtype), len(pointers))
        lanes = builder.load(builder.bitcast(pointers[0], whole.as_pointer()), align=1)
    else:
        lanes = _packed(builder, [*map(builder.load, pointers)])
    return builder.fpext(lanes, context.get_value_type(signature.return_type))


@_implements(gather, lambda array, rows, index: _Lanes(len(rows)), types.VarArg(types.Any))
def _gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Not the processor's own gather, which is several times slower on some than these plain loads."""
    rows, index = (
        cgutils.unpack_tuple(builder, context.cast(builder, value, kind, types.UniTuple(types.intp, len(kind))))
        for kind, value in zip(signature.args[1:], args[1:], strict=True)
    )
    numbers = [builder.load(_pointer(context, builder, signature.args[0], args[0], row, *index)) for row in rows]
    return builder.fpext(_packed(builder, numbers), context.get_value_type(signature.return_type))


@_implements(as_tuple, lambda hint, rows: types.UniTuple(rows.dtype, width(hint)), types.BaseTuple, types.Array)
def _as_tuple(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    hint, kind = signature.args
    pointers = _pointers(context, builder, kind, args[1], cgutils.intp_t(0), width(hint))
    return context.make_tuple(builder, signature.return_type, [*map(builder.load, pointers)])


@_implements(store, lambda array, start, lanes: types.none if _is_writable(array) else None, types.VarArg(types.Any))
def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind, index, lanes = signature.args
    start = context.cast(builder, args[1], index, types.intp)
    pointer = _pointers(context, builder, kind, args[0], start, getattr(lanes, "count", 1))[0]
    builder.store(args[2], builder.bitcast(pointer, args[2].type.as_pointer()), align=1)
    return context.get_dummy_value()


@_implements(prefetch, lambda array: types.none if array.is_contig else None, types.Array)
def _prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, args[0])
    item_size = cgutils.intp_t(kind.dtype.bitwidth // 8)
    start, size = builder.bitcast(array.data, cgutils.voidptr_t), builder.mul(array.nitems, item_size)
    declared = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
    instruction = builder.module.declare_intrinsic("llvm.prefetch", [start.type], declared)

    def fetch(offset: Any) -> None:
        builder.call(instruction, [builder.gep(start, [offset]), _INT(0), _INT(3), _INT(1)])  # Read, keep, data.

    with cgutils.for_range_slice(builder, size.type(0), size, size.type(_CACHE_LINE)) as (offset, _):
        fetch(offset)
    fetch(builder.sub(size, item_size))  # An array that starts within a line may reach one more.
    return context.get_dummy_value()


def _product_type(totals: Any, inputs: Any, weights: Any) -> Any:
    return types.none if all(a.is_contig and a.dtype == types.float32 for a in (totals, inputs, weights)) else None


@_implements(add_product, _product_type, types.Array, types.Array, types.Array)
def _add_product(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    totals, inputs, weights = (
        context.make_array(kind)(context, builder, array) for kind, array in zip(signature.args, args, strict=True)
    )
    block, index = ir.VectorType(ir.FloatType(), BLOCK), cgutils.intp_t
    target, rows = (builder.bitcast(array.data, block.as_pointer()) for array in (totals, weights))
    sums = [cgutils.alloca_once_value(builder, block(None)) for _ in range(4)]  # One alone would wait on itself.
    with cgutils.for_range_slice(builder, index(0), inputs.nitems, index(len(sums))) as (start, _):
        for offset, running in enumerate(sums):
            row = builder.add(start, index(offset))
            spread = _packed(builder, [builder.load(builder.gep(inputs.data, [row]))] * BLOCK)
            term = builder.fmul(spread, builder.load(builder.gep(rows, [row]), align=1), flags=["contract"])
            builder.store(builder.fadd(builder.load(running), term, flags=["contract"]), running)
    builder.store(reduce(builder.fadd, map(builder.load, sums), builder.load(target, align=1)), target, align=1)
    return context.get_dummy_value()


def _packed(builder: Any, numbers: list[Any]) -> Any:
    lanes = ir.VectorType(numbers[0].type, len(numbers))(ir.Undefined)
    for lane, number in enumerate(numbers):
        lanes = builder.insert_element(lanes, number, _INT(lane))
    return lanes


def _larger(builder: Any, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", one, other), one, other)


@_implements(total, lambda lanes: types.float64, types.Any)
def _total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    if not isinstance(lanes := signature.args[0], _Lanes):
        return args[0]
    return reduce(builder.fadd, (builder.extract_element(args[0], _INT(lane)) for lane in range(lanes.count)))


def _elementwise(combine: Any, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    def spread(kind: Any, value: Any) -> Any:
        if kind == signature.return_type:
            return value
        return _packed(builder, [context.cast(builder, value, kind, types.float64)] * signature.return_type.count)

    return combine(builder, *map(spread, signature.args, args))


def _wider(one: Any, other: Any) -> Any:
    return next((kind for kind in (one, other) if isinstance(kind, _Lanes)), None)


for _function, _combine in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (maximum, _larger),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
):
    _implements(_function, _wider, _Lanes, _Lanes)(partial(_elementwise, _combine))
    for _kinds in (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(_function, *_kinds)(partial(_elementwise, _combine))
