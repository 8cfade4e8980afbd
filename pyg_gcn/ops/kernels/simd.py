"""A vector type for numba, so that a kernel can hold its sums in registers.

LLVM's auto-vectoriser keeps the running sum of a row in memory when the width is only known at
run time, which halves the speed. These operations lower to portable LLVM vectors. Offsets count
elements from the start of a C-contiguous array.
"""

from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, register_model

LINE = 16  # The float32 values in a cache line.
# Those in a register, by the features that numba compiles for, which its cache is keyed on too.
REGISTER = 16 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 8
LANES = 2 * REGISTER
_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: types.Float, lanes: int) -> None:
        self.dtype = dtype
        self.lanes = lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}f{self.dtype.bitwidth}"


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])


def _broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), None)
    first = builder.insert_element(empty, scalar, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT32, lanes), None))


def _positions(first: int, count: int) -> Any:
    return ir.Constant(ir.VectorType(_INT32, count), list(range(first, first + count)))


def _first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    limit = _broadcast(builder, builder.trunc(count, _INT32), lanes)
    return builder.icmp_signed("<", _positions(0, lanes), limit)


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, lanes: Any) -> Any:
    """A vector of ``lanes`` (a constant) zeros, of the array's element type."""
    vector = Vector(array.dtype, lanes.literal_value)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return ir.Constant(context.get_value_type(vector), None)

    return vector(array, lanes), emit


@intrinsic
def lanes(_: Any, vector: Any) -> Any:
    """The vector's length, as a constant."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.get_constant(types.intp, vector.lanes)

    return types.intp(vector), emit


@intrinsic
def add(_: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(*arguments)

    return left(left, right), emit


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """``total + left * right``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = [arguments[1], arguments[2], arguments[0]]
        return _call(builder, f"llvm.fmuladd.{total.suffix}", operands[0].type, operands)

    return total(total, total, total), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, by halves."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        while (half := value.type.count // 2) > 0:
            masks = _positions(0, half), _positions(half, half)
            value = builder.fadd(*(builder.shuffle_vector(value, value, mask) for mask in masks))
        return builder.extract_element(value, _INT32(0))

    return vector.dtype(vector), emit


@intrinsic
def non_zero_bits(_: Any, vector: Any) -> Any:
    """A bit for each lane that is not zero, NaN included."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        is_set = builder.fcmp_unordered("!=", arguments[0], ir.Constant(arguments[0].type, None))
        return builder.zext(builder.bitcast(is_set, ir.IntType(vector.lanes)), ir.IntType(64))

    return types.uint64(vector), emit


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return bits(bits), emit


@intrinsic
def store_word(_: Any, word: Any, array: Any, offset: Any) -> Any:
    """Writes 64 bits over as many elements as they cover."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[1:])
        pointer = builder.bitcast(address, arguments[0].type.as_pointer())
        builder.store(arguments[0], pointer, align=1)

    return types.void(types.uint64, array, types.intp), emit


@intrinsic
def load(_: Any, like: Any, array: Any, offset: Any) -> Any:
    """Reads a vector of the same type as ``like``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[1:])
        return builder.load(builder.bitcast(address, arguments[0].type.as_pointer()), align=1)

    return like(like, array, types.intp), emit


def _load_first(builder: Any, kind: Vector, rest: Any, address: Any, count: Any) -> Any:
    pointer = builder.bitcast(address, rest.type.as_pointer())
    mask = _first_lanes(builder, count, kind.lanes)
    name = f"llvm.masked.load.{kind.suffix}.p0"
    return _call(builder, name, rest.type, [pointer, _INT32(1), mask, rest])


def _store_first(builder: Any, kind: Vector, value: Any, address: Any, count: Any) -> None:
    pointer = builder.bitcast(address, value.type.as_pointer())
    is_whole = builder.icmp_signed(">=", count, count.type(kind.lanes))
    with builder.if_else(is_whole, likely=True) as (whole, partial):
        with whole:
            builder.store(value, pointer, align=1)
        with partial:
            mask = _first_lanes(builder, count, kind.lanes)
            name = f"llvm.masked.store.{kind.suffix}.p0"
            _call(builder, name, ir.VoidType(), [value, pointer, _INT32(1), mask])


@intrinsic
def load_first(_: Any, rest: Any, array: Any, offset: Any, count: Any) -> Any:
    """Reads only ``count`` lanes, and takes the others from ``rest``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[1:3])
        return _load_first(builder, rest, arguments[0], address, arguments[3])

    return rest(rest, array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, vector: Any, array: Any, offset: Any, count: Any) -> Any:
    """Writes at most ``count`` lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[1:3])
        _store_first(builder, vector, arguments[0], address, arguments[3])

    return types.void(vector, array, types.intp, types.intp), emit


def _register_pointers(builder: Any, vector: Any, address: Any, count: Any) -> list[Any]:
    """Where each register of a row is. Those that would pass its end overlap the last whole one."""
    last, pointers = builder.sub(count, count.type(REGISTER)), []
    for first in range(0, vector.type.count, REGISTER):
        place = count.type(first)
        if 2 * first >= vector.type.count:
            place = builder.select(builder.icmp_signed("<", place, last), place, last)
        register = ir.VectorType(vector.type.element, REGISTER)
        pointers.append(builder.bitcast(builder.gep(address, [place]), register.as_pointer()))
    return pointers


@intrinsic
def load_row(_: Any, like: Any, array: Any, offset: Any, count: Any) -> Any:
    """Reads up to ``count`` values, into lanes that only :func:`store_row` can tell apart.

    A vector of several registers must be at least half full. It then needs no masks, which on AVX2
    would take as many registers as the values.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, array, *arguments[1:3])
        if like.lanes <= REGISTER:
            return _load_first(builder, like, arguments[0], address, arguments[3])
        pointers = _register_pointers(builder, arguments[0], address, arguments[3])
        parts = [builder.load(pointer, align=1) for pointer in pointers]
        while len(parts) > 1:
            both = _positions(0, 2 * parts[0].type.count)
            parts = [builder.shuffle_vector(*pair, both) for pair in batched(parts, 2, strict=True)]
        return parts[0]

    return like(like, array, types.intp, types.intp), emit


@intrinsic
def store_row(_: Any, vector: Any, array: Any, offset: Any, count: Any) -> Any:
    """Writes what :func:`load_row` read with the same ``count``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        value, address = arguments[0], _address(context, builder, array, *arguments[1:3])
        if vector.lanes <= REGISTER:
            _store_first(builder, vector, value, address, arguments[3])
            return
        for i, pointer in enumerate(_register_pointers(builder, value, address, arguments[3])):
            part = builder.shuffle_vector(value, value, _positions(i * REGISTER, REGISTER))
            builder.store(part, pointer, align=1)

    return types.void(vector, array, types.intp, types.intp), emit


@intrinsic
def add_scaled(_: Any, total: Any, array: Any, offset: Any, vector: Any) -> Any:
    """``total + array[offset] * vector``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = builder.load(_address(context, builder, array, *arguments[1:3]))
        operands = [_broadcast(builder, scalar, total.lanes), arguments[3], arguments[0]]
        return _call(builder, f"llvm.fmuladd.{total.suffix}", operands[0].type, operands)

    return total(total, array, types.intp, vector), emit


def _prefetch(builder: Any, address: Any, byte: int, locality: int) -> None:
    line = builder.gep(builder.bitcast(address, cgutils.voidptr_t), [_INT32(byte)])
    read, data = _INT32(0), _INT32(1)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), [line, read, _INT32(locality), data])


@intrinsic
def prefetch(_: Any, like: Any, array: Any, offset: Any) -> Any:
    """Asks for the cache lines that ``load`` would read. Never faults."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, array, *arguments[1:])
        for byte in range(0, like.lanes * like.dtype.bitwidth // 8, 64):
            _prefetch(builder, address, byte, locality=3)

    return types.void(like, array, types.intp), emit


@intrinsic
def prefetch_once(_: Any, array: Any, offset: Any) -> Any:
    """Asks for a line that is read only once, and should push nothing else out of the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _prefetch(builder, _address(context, builder, array, *arguments), 0, locality=0)

    return types.void(array, types.intp), emit
