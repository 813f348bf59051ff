"""What a task does with its arguments. python/src/arguments.cpp reads these tuples by position."""

from typing import Any, NamedTuple, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from ceria._choices import Reduction, choose
from ceria._core import Role
from ceria._errors import invalid_argument

# A `Buffer`, or an object with `__dlpack__` or the buffer protocol, which has no type before 3.12.
Data: TypeAlias = Any


class Access(NamedTuple):
    """A buffer or an array, or a tuple of them, and what a task does with it."""

    data: Data
    role: Role
    reduction: Reduction | None = None
    stride_and_halo: tuple[SupportsIndex, SupportsIndex] | None = None

    def __repr__(self) -> str:
        more = "" if self.reduction is None else f", ceria.{self.reduction}"
        text = f"ceria.{self.role.name}({self.data!r}{more})"
        if self.stride_and_halo is None:
            return text
        stride, halo = self.stride_and_halo
        return f"ceria.split({text}, stride={stride}, halo={halo})"


class Local(NamedTuple):
    """What `local` returns."""

    dtype: np.dtype[Any]
    size: SupportsIndex


class Piece(NamedTuple):
    """An argument that takes each piece's value, in indices of the range's last dimension."""

    role: Role

    def __repr__(self) -> str:
        return f"ceria.{self.role.name}"


class Value(NamedTuple):
    """What `value` returns."""

    value: object


class ValueOf(NamedTuple):
    """What `value_of` returns."""

    data: Data


class UpTo(NamedTuple):
    """What `up_to` returns."""

    capacity: SupportsIndex
    count_buffer: Data


piece_size = Piece(Role.piece_size)
piece_offset = Piece(Role.piece_offset)
piece_halo_front = Piece(Role.piece_halo_front)
piece_halo_back = Piece(Role.piece_halo_back)

# Looking a member up in its enumeration takes as long as the rest of `in_`.
_IN, _OUT, _DISCARD, _INOUT = Role.in_, Role.out, Role.discard, Role.inout


def _access(data: Data, role: Role, reduction: Reduction | None = None) -> Access:
    members = tuple(data) if isinstance(data, list) else data
    return tuple.__new__(Access, (members, role, reduction, None))


def in_(data: Data) -> Access:
    """The task reads `data`. Like the other modes, this takes a buffer, an array or a list of
    them. A kernel has a parameter for each member of a list, and a function gets a list."""
    return _access(data, _IN)


def out(data: Data) -> Access:
    """The task writes `data` and does not read it. Unwritten elements keep their values."""
    return _access(data, _OUT)


def discard(data: Data) -> Access:
    """Like `out`, but the old values do not matter, and unwritten elements become unspecified."""
    return _access(data, _DISCARD)


def inout(data: Data) -> Access:
    """The task reads and writes `data`."""
    return _access(data, _INOUT)


def reduce(data: Data, reduction: Reduction | str) -> Access:
    """Each call or launch gets a copy of `data` that starts at the identity of `ceria.sum`,
    `ceria.minimum` or `ceria.maximum`. The copies are combined into its previous contents."""
    return _access(data, Role.reduce, choose(Reduction, reduction, "the reduction"))


def lazy_in(data: Data) -> Access:
    """Orders a Python function like `in_`, but moves nothing. The function gets a read-only
    `Buffer`, and reads the parts that it wants through views or child tasks."""
    return _access(data, Role.lazy_in)


def split(access: Access, stride: SupportsIndex = 0, halo: SupportsIndex = 0) -> Access:
    """Asks Ceria to cut the range's last dimension, and says what each index touches.

    That is `stride` elements, by default the product of the other dimensions, and for `in_` those
    of `halo` more indices on both sides.
    """
    if not isinstance(access, Access) or access.role in (Role.reduce, Role.lazy_in):
        raise invalid_argument("split() takes in_(), out(), discard() or inout() of a buffer")
    return access._replace(stride_and_halo=(stride, halo))


def local(dtype: DTypeLike, count: SupportsIndex) -> Local:
    """Scratch memory for each group: `local` or dynamic shared memory, or an array on the CPU."""
    return Local(np.dtype(dtype), count)


def value(given: object) -> Value:
    """Passes `given` by value, and not as a buffer. To a kernel, an array is then a vector or a
    struct, as `value(np.float32([1, 2]))` is a `float2`. A Python function gets the object."""
    return Value(given)


def value_of(data: Data) -> ValueOf:
    """A scalar argument, taken from a buffer of one element in the task's place in the order."""
    return ValueOf(data)


def up_to(capacity: SupportsIndex, count: Data) -> UpTo:
    """A range of one dimension, whose size is taken likewise from a buffer of one integer. A count
    above `capacity` fails the task."""
    return UpTo(capacity, count)


class Block(NamedTuple):
    """The part of a range that one call of a function covers: `begin[d] <= i < end[d]`."""

    begin: tuple[int, int, int]
    end: tuple[int, int, int]
    dimensions: int

    @property
    def slices(self) -> tuple[slice, ...]:
        """The block as an index into an array. NumPy's last axis is the range's first."""
        return tuple(slice(self.begin[d], self.end[d]) for d in reversed(range(self.dimensions)))
