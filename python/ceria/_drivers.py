"""Drivers do not survive a fork: their threads are gone, and a child that used one would hang."""

import os

from ceria import _fork
from ceria._errors import Error, ErrorCode


def claim() -> None:
    """Called before this process loads the drivers. Raises if they came to it by a fork."""
    if _fork.has_inherited_drivers():
        raise Error(ErrorCode.invalid_state, f'{_fork.ADVICE}, or give devices="none"')
    _fork.note_loading()


def usable(devices: str | None) -> str | None:
    """A manager's `devices`, where "auto" leaves out the inherited ones."""
    wanted = "".join(str(devices or os.environ.get("CERIA_DEVICES", "")).lower().split())
    if wanted in ("", "auto") and _fork.has_inherited_drivers():
        return "none"
    if wanted != "none":
        claim()
    return devices
