"""One element of a dtype, for `fill` and `Param`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ceria._errors import invalid_argument


def element_of(value: object, dtype: np.dtype[Any]) -> NDArray[Any]:
    """`value` as an array of no dimensions. Only rounding to a float may change it."""
    given = np.asarray(value, dtype=object if dtype.names else None)
    loses_a_part = given.dtype.kind == "c" and dtype.kind != "c"
    is_text = given.dtype.kind in "SU" and dtype.kind in "biufc"
    try:
        if value is not None and not loses_a_part and not is_text:
            with np.errstate(over="raise", invalid="raise"):
                element = np.array(value, dtype)
            if element.ndim == 0 and (dtype.kind not in "biu" or element.item() == given.item()):
                return element
    except (ArithmeticError, TypeError, ValueError):
        pass
    raise invalid_argument(f"an element of dtype {dtype} cannot hold {value!r}")
