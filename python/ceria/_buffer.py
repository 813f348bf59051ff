"""Buffers and their views."""

import math
import numbers
import operator
from collections.abc import Iterable
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ceria import _core, _dlpack
from ceria._errors import invalid_argument
from ceria._session import Session

ShapeLike = SupportsIndex | Iterable[SupportsIndex]


def shape_and_element(shape: ShapeLike, dtype: DTypeLike) -> tuple[list[int], np.dtype[Any]]:
    """As in NumPy, the extents of a dtype such as `(np.float32, 4)` become part of the shape."""
    element = np.dtype(dtype)
    extents = shape if isinstance(shape, Iterable) else [shape]
    try:
        whole = [*map(operator.index, extents), *element.shape]
    except TypeError:
        raise invalid_argument(f"a shape is an integer or several, not {shape!r}") from None
    if not all(0 <= extent < 2**63 for extent in whole):
        raise invalid_argument(f"the extents of a shape are from 0 to 2**63 - 1, not {shape!r}")
    return whole, element.base


def _refuse_comparison(other: object) -> None:
    """Buffers and views are equal only to themselves, which is no answer about their elements."""
    if isinstance(other, numbers.Number | np.generic | np.ndarray | list | tuple | View):
        raise TypeError(
            "a buffer or a view is not compared by its elements; compare buffer.read()[index], "
            "or np.array(buffer)"
        )


class View(_core.View):
    """A buffer's elements on the host, as a NumPy array, for the length of a `with` block.

    The array is no copy. After the block it is read-only, and later tasks may change it or leave it
    behind, so copy what is to last. `view[index]` opens the view just to copy those elements,
    and the copy is read-only.
    """

    __module__ = "ceria"
    __slots__ = ("_buffer", "_writes")

    def __init__(self, buffer: "Buffer", writes: bool) -> None:
        super().__init__(buffer._inner, writes)
        self._buffer = buffer
        self._writes = writes

    def __getitem__(self, index: Any) -> Any:
        with self._buffer.read() as array:
            chosen = array[index]
            copy = np.array(chosen)
        copy.flags.writeable = False
        return copy if isinstance(chosen, np.ndarray) else copy[()]

    def __setitem__(self, index: Any, value: object) -> NoReturn:
        raise TypeError("assign to the array of `with buffer.write() as array:`")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return self._buffer.__array__(dtype, copy)

    def __eq__(self, other: object) -> bool:
        _refuse_comparison(other)
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __bool__(self) -> bool:
        raise TypeError("a view has no truth value; test an element, such as buffer.read()[0]")

    def __repr__(self) -> str:
        state = "open" if self._is_open else "closed"
        return f"<ceria.View, {state}, to {'write' if self._writes else 'read'} {self._buffer!r}>"


class Buffer:
    """Elements that Ceria orders tasks by and moves between processors.

    `TaskManager.allocate` and `TaskManager.wrap` make one. It may outlive its manager.
    """

    __module__ = "ceria"
    __slots__ = ("__weakref__", "_inner", "_session")

    def __init__(self, session: Session, region: _core.Region) -> None:
        self._session = session
        self._inner = region

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of its arrays. A kernel sees one row of `size` elements."""
        return self._inner.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements."""
        return self._inner.dtype

    @property
    def size(self) -> int:
        """The number of elements."""
        return self._inner.count

    @property
    def nbytes(self) -> int:
        """The number of bytes."""
        return self.size * self.dtype.itemsize

    size_bytes = nbytes

    def slice(self, offset: SupportsIndex, count: SupportsIndex) -> "Buffer":
        """`count` elements from `offset`, in one dimension. Slices may overlap or be empty."""
        offset, count = operator.index(offset), operator.index(count)
        if offset < 0 or count < 0 or offset + count > self.size:
            raise invalid_argument(
                f"slice({offset}, {count}) does not lie inside a buffer of {self.size} elements"
            )
        return self._part(offset, [count], self.dtype)

    def reshape(self, shape: ShapeLike) -> "Buffer":
        """The same elements in another shape. One extent may be -1, for what the others leave."""
        given = list(shape) if isinstance(shape, Iterable) else [shape]
        open_axis = given.index(-1) if -1 in given else None
        if open_axis is not None:
            given[open_axis] = 1
        extents, _ = shape_and_element(given, self.dtype)
        if open_axis is not None:
            extents[open_axis] = self.size // (math.prod(extents) or 1)
        if math.prod(extents) != self.size:
            raise invalid_argument(f"a buffer of {self.size} elements cannot have shape {shape}")
        return self._part(0, extents, self.dtype)

    def as_(self, dtype: DTypeLike) -> "Buffer":
        """The same bytes as a row of other elements. Bytes that fill no element are left out."""
        return self._part(
            0, *shape_and_element(self.nbytes // (np.dtype(dtype).itemsize or 1), dtype)
        )

    def read(self) -> View:
        """`with buffer.read() as array:` waits for its writers. Later ones wait for the block."""
        return View(self, writes=False)

    def write(self) -> View:
        """`with buffer.write() as array:` waits for all its tasks, and may change the elements."""
        if not self._inner.writable:
            raise invalid_argument("the buffer is read-only; use read(), or wrap a writable array")
        return View(self, writes=True)

    def prefetch(self) -> None:
        """Starts bringing the elements to the host, behind their writers. Does not wait."""
        self._inner.prefetch()

    def release(self) -> None:
        """Waits for the buffer's tasks and hands its array back, current and writable. If a failed
        task has spoiled it, raises that task's exception afterwards."""
        self._inner.release()

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a buffer of no dimensions has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        raise TypeError("a buffer has no truth value; test buffer.read()[0] or buffer.size")

    def __eq__(self, other: object) -> bool:
        _refuse_comparison(other)
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __getitem__(self, rows: Any) -> "Buffer":
        """`buffer[a:b]` is a buffer of those rows, and `buffer[i]` of that one."""
        is_row = len(self.shape) > 1 and isinstance(rows, SupportsIndex)
        if not is_row and not (isinstance(rows, slice) and rows.step in (None, 1)):
            raise invalid_argument(
                "a buffer's index is a row, or a slice of its first axis with no step; "
                "for an element, use buffer.read()[index]"
            )
        chosen = range(len(self))[rows]
        first, extents = (chosen, []) if is_row else (chosen.start, [len(chosen)])
        row = self.shape[1:]
        return self._part(first * math.prod(row), [*extents, *row], self.dtype)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """`np.array(buffer)` waits for its writers, and copies it. The copy that NumPy gets
        without asking for one, as in `np.asarray`, is read-only: writes to it would be lost."""
        if copy is False:
            raise ValueError("for a buffer's array without a copy, use `with buffer.read() as a:`")
        with self.read() as array:
            result = np.array(array, dtype)
        result.flags.writeable = bool(copy)
        return result

    def __dlpack_device__(self) -> tuple[int, int]:
        """Where it is shared: where its array lies, or if it was allocated, on the manager's first
        CUDA device, and without one on the host."""
        return _dlpack.devices_for(self._session, self._inner)[0]

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Releases the buffer, and shares its memory with the library whose `from_dlpack` asks."""
        possible = _dlpack.devices_for(self._session, self._inner)
        wanted = possible[0] if dl_device is None else (int(dl_device[0]), dl_device[1])
        if wanted in possible and not copy:
            return _dlpack.export(self._inner, wanted, stream, max_version)
        if wanted != _dlpack.HOST or copy is False:
            raise BufferError(
                f"the buffer is shared on DLPack's device {possible[0]}, and copied only to the "
                "host; take it where it is, and copy that"
            )
        return np.array(self).__dlpack__(max_version=max_version)

    def __repr__(self) -> str:
        return f"<ceria.Buffer of {self.dtype}, shape {self.shape}>"

    def _part(self, offset: int, shape: list[int], dtype: np.dtype[Any]) -> "Buffer":
        return Buffer(self._session, self._inner.part(offset * self.dtype.itemsize, dtype, shape))
