"""Drivers do not survive a fork: their threads are gone, and a child that used one would hang."""

import os

from ceria._errors import Error, ErrorCode

_loading_process: int | None = None


def _are_inherited() -> bool:
    return _loading_process not in (None, os.getpid())


def claim() -> None:
    """Called before this process loads the drivers. Raises if they came to it by a fork."""
    global _loading_process
    if _are_inherited():
        raise Error(
            ErrorCode.invalid_state,
            "this process was forked from one that had loaded the devices' drivers; start it by "
            'the "spawn" method of multiprocessing, or give devices="none"',
        )
    _loading_process = os.getpid()


def usable(devices: str | None) -> str | None:
    """A manager's `devices`, where "auto" leaves out the inherited ones."""
    wanted = "".join(str(devices or os.environ.get("CERIA_DEVICES", "")).lower().split())
    if wanted in ("", "auto") and _are_inherited():
        return "none"
    if wanted != "none":
        claim()
    return devices
