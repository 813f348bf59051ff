"""Ceria's own exception."""

import enum
import re
from typing import Any

from ceria import _fork


class ErrorCode(enum.StrEnum):
    """The kinds of failure that Ceria reports. Each equals its name as a string."""

    invalid_argument = enum.auto()
    invalid_config = enum.auto()
    not_found = enum.auto()
    compile_failed = enum.auto()
    unsupported = enum.auto()
    limit_exceeded = enum.auto()
    out_of_memory = enum.auto()
    device_error = enum.auto()
    device_lost = enum.auto()
    cancelled = enum.auto()
    deadlock = enum.auto()
    invalid_state = enum.auto()
    io_error = enum.auto()
    remote_failure = enum.auto()
    out_of_bounds = enum.auto()


class Error(RuntimeError):
    """Every failure of Ceria's own; `code` says which. A task's exception arrives unchanged."""

    __module__ = "ceria"

    def __init__(self, code: ErrorCode | str, message: str) -> None:
        super().__init__(message)
        self.code = ErrorCode(code)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.code, str(self)), self.__dict__

    def __repr__(self) -> str:
        return f"ceria.Error({self.code.value!r}, {str(self)!r})"


# The library's advice is written in C++.
_SPELLINGS = (
    (r"\bin\(\)", "in_()"),
    (r"ceria::local<T>\(count\)", "ceria.local(dtype, count)"),
    (r"create_task\(kernel\)\.group_size\(\.\.\.\)", "group_size="),
    (r"\bceria::(?=[a-z])", "ceria."),
    (r"\bConfig::", ""),
    (r"\b(TaskManager|Task|Buffer|Kernel|Graph|Param)::(?=[a-z])", r"\1."),
    (r"\bKernel\.with\b", "Kernel.with_"),
    (r"^wrap_cuda\b", "a CUDA array"),
    (r"an earlier wrap_cuda\b", "one that is lent"),
    (
        r"is a buffer of .*, but the task gives a buffer of struct of .*",
        r"\g<0>; give the array a dtype with the struct's fields and align=True",
    ),
    (
        r"is a buffer of .*, but the task gives a buffer of (?!struct).*",
        r"\g<0>; make the array with the parameter's dtype, or convert it with astype()",
    ),
    (
        r"is a value of type .*, but the task gives a buffer of .*",
        r"\g<0>; pass ceria.value() of it, or ceria.value_of() for what a task has left there",
    ),
)


# What the library says where a manager has no device, and its advice on that.
_NO_DEVICE = r"no device is in use|; it uses none$"
_SET_DEVICES = r'; devices is "none", which leaves out \w+: set it to "auto" or "\w+"'


def from_core(code: str, message: str) -> Error:
    """The exception for one of the library's."""
    if code != ErrorCode.compile_failed:
        for pattern, replacement in _SPELLINGS:
            message = re.sub(pattern, replacement, message)
        if _fork.has_inherited_drivers() and re.search(_NO_DEVICE, message):
            message = f"{re.sub(_SET_DEVICES, '', message)}; {_fork.ADVICE}"
    return Error(code, message)


def invalid_argument(message: str) -> Error:
    return Error(ErrorCode.invalid_argument, message)


def summary(exception: BaseException) -> str:
    """What other ranks are told of a task's exception."""
    try:
        text = str(exception).encode(errors="backslashreplace").decode()
    except Exception:
        text = "(it has no text)"
    return f"{type(exception).__name__}: {text}"
