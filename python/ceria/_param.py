"""A value that changes between replays."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ceria import _core
from ceria._errors import invalid_argument
from ceria._scalars import element_of


class Param:
    """A scalar argument that is read at each `Graph.replay`, or at submission outside a recording.

    Its dtype is that of the first value, unless one is given. So `Param(0)` takes only integers.
    """

    __module__ = "ceria"
    __slots__ = ("_inner",)

    def __init__(self, value: object, dtype: DTypeLike | None = None) -> None:
        chosen = np.asarray(value).dtype if dtype is None else np.dtype(dtype)
        if chosen == np.float16:
            raise invalid_argument("a Param holds no float16; use float32, which suits a half too")
        self._inner = _core.Param(element_of(value, chosen))

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the value."""
        return self._inner.dtype

    def get(self) -> Any:
        """The value, as a NumPy scalar."""
        return self._inner.load()[()]

    def set(self, value: object) -> None:
        """Changes the value for later replays and submissions."""
        self._inner.store(element_of(value, self.dtype))

    def __repr__(self) -> str:
        return f"ceria.Param({self.get()}, dtype={self.dtype})"
