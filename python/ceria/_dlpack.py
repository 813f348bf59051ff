"""DLPack's rules on devices and streams."""

from typing import Any

from ceria import _core
from ceria._errors import invalid_argument
from ceria._session import Session

HOST = (1, 0)
_CUDA = 2
_PINNED_HOST = 3
# CUDA's legacy default stream, which Ceria's tasks on an array follow.
_DEFAULT_STREAM = 1


def capsule_of(array: Any) -> object:
    """Exports another library's array. Its owner orders the default stream behind its own work."""
    name = type(array).__name__
    device_type, _ = array.__dlpack_device__()
    if device_type not in (HOST[0], _CUDA, _PINNED_HOST):
        raise invalid_argument(
            f"the {name} lies on a device of DLPack's type {int(device_type)}; "
            "Ceria takes arrays in the host's memory and in plain CUDA memory"
        )
    stream = _DEFAULT_STREAM if device_type == _CUDA else None
    try:
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
        except TypeError:  # before DLPack 1, which never copies
            return array.__dlpack__(stream=stream)
    except BufferError as refusal:
        raise invalid_argument(f"the {name} cannot share its memory: {refusal}") from refusal


def devices_for(session: Session, region: _core.Region) -> list[tuple[int, int]]:
    """The devices on which the region can be shared, starting with the one that it is by default.

    That does not depend on where its tasks happen to have run.
    """
    if region.on_device is not None:
        return [(_CUDA, region.on_device[0])]
    cards = session.devices() if region.can_move and not session.is_closed else []
    return [*((_CUDA, card["index"]) for card in cards if card["api"] == "cuda"), HOST]


def export(
    region: _core.Region, device: tuple[int, int], stream: Any, max_version: tuple[int, int] | None
) -> Any:
    """A capsule of the region's own memory. Ceria's work on it has ended, for any stream."""
    exported = region.export(None if device == HOST else device[1])
    if region.on_device is not None and (producer := region.on_device[1]) is not None:
        producer.__dlpack__(stream=stream)  # its owner's work may not have
    return exported.__dlpack__(max_version=max_version)
