"""Whether this process has got the devices' drivers by a fork."""

import os

ADVICE = (
    "this process was forked from one that had loaded the devices' drivers; start it by "
    'the "spawn" method of multiprocessing'
)

_loading_process: int | None = None


def has_inherited_drivers() -> bool:
    return _loading_process not in (None, os.getpid())


def note_loading() -> None:
    global _loading_process
    _loading_process = os.getpid()
