"""Numba's `cfunc`s. Numba is not imported unless the program has done so."""

import sys
from typing import Any

import numpy as np

from ceria import _core
from ceria._errors import invalid_argument


def is_cfunc(body: object) -> bool:
    module = sys.modules.get("numba.core.ccallback")
    return module is not None and isinstance(body, module.CFunc)


def describe(cfunc: Any) -> _core.Cfunc:
    """What calls `cfunc`, for as long as that lives."""
    from numba import types
    from numba.np.numpy_support import as_dtype

    name = cfunc.__name__
    signature = cfunc._sig  # its public ctypes form has no records
    if signature.return_type != types.void:
        raise invalid_argument(f"{name} returns {signature.return_type}; a task returns void")
    parameters: list[tuple[bool, np.dtype[Any] | None, str]] = []
    for parameter in signature.args:
        is_pointer = isinstance(parameter, types.CPointer)
        element = parameter.dtype if is_pointer else parameter
        if parameter == types.voidptr:
            parameters.append((True, None, "void*"))
        elif isinstance(element, types.Number | types.Boolean | types.Record):
            parameters.append((is_pointer, as_dtype(element), str(parameter)))
        else:
            raise invalid_argument(f"{name} takes {parameter}; use numbers, CPointer and voidptr")
    return _core.Cfunc(name, cfunc.address, parameters)
