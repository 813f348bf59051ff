"""The enumerations. Wherever one is taken, so is a member's name as a string."""

import enum
from typing import TypeVar

from ceria._errors import invalid_argument


class Target(enum.StrEnum):
    """Where a task may run: wherever it should finish first, on the workers, on some device, or on
    a thread that may block."""

    any = enum.auto()
    cpu = enum.auto()
    device = enum.auto()
    io = enum.auto()


class Usage(enum.StrEnum):
    """What an allocated buffer is for. A `shared` one crosses between the host and devices, and is
    pinned where that pays. A `scratch` one mostly stays on one side."""

    shared = enum.auto()
    scratch = enum.auto()


class Reduction(enum.StrEnum):
    """How `reduce` combines its copies."""

    sum = enum.auto()
    minimum = enum.auto()
    maximum = enum.auto()


class Api(enum.StrEnum):
    """The interface by which a device is used, or the language of a kernel."""

    opencl = enum.auto()
    cuda = enum.auto()


class DeviceType(enum.StrEnum):
    """What kind of processor a device is."""

    gpu = enum.auto()
    accelerator = enum.auto()
    cpu = enum.auto()


Choice = TypeVar("Choice", bound=enum.StrEnum)


def choose(choices: type[Choice], given: str, what: str) -> Choice:
    """The member of `choices` that is given, itself or by name, for the parameter `what`."""
    if isinstance(given, choices):
        return given
    try:
        return choices(given)
    except ValueError:
        names = ", ".join(f'"{choice}"' for choice in choices)
        raise invalid_argument(f"{what} is one of {names}, not {given!r}") from None
