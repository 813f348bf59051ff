"""What a manager shares with its handles, and the ways in which a manager ends."""

import _thread
import atexit
import contextlib
import os
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

from ceria import _cfunc, _core
from ceria._errors import Error, invalid_argument

# The collector may run while its thread holds a lock that a task needs. So it waits only this many
# seconds for a manager's tasks, and leaves the rest to another thread.
_COLLECTORS_PATIENCE = 0.25

_open: "weakref.WeakSet[Session]" = weakref.WeakSet()
# Those whose tasks may still use their arrays when nothing else refers to them.
_unfinished: "set[Session]" = set()


class _UnheardFailure:
    """Only an exception that leaves a finalizer reaches `sys.unraisablehook` in its usual form."""

    def __init__(self, raise_it: Callable[[], None]) -> None:
        self._raise_it = raise_it

    def __del__(self) -> None:
        self._raise_it()


class Session(_core.Session):
    """A manager's tasks, loans and Python objects. It outlives the manager if a handle does."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self.is_closed = False
        self.kernels: dict[str, _core.Kernel] = {}
        self.communicators: list[Any] = []  # which must end before the manager
        self._cfuncs: dict[object, _core.Cfunc] = {}
        self._closing = _thread.allocate_lock()
        _open.add(self)

    def host_body(self, body: object) -> object:
        """A function as the core takes it. A cfunc's code is kept for all later tasks."""
        if _cfunc.is_cfunc(body):
            if body not in self._cfuncs:
                self._cfuncs[body] = _cfunc.describe(body)
            return self._cfuncs[body]
        if not callable(body):
            raise invalid_argument(
                f"a task's body is a Kernel, a function or a Numba cfunc, not {body!r}"
            )
        return body

    def close(self) -> None:
        """Stops the threads, once the tasks have ended, and reports the unheard failures."""
        with self._closing:
            if self.is_closed:
                return
            self._close_communicators()
            unheard = self.shut_down()
            self.is_closed = True
        _open.discard(self)
        _unfinished.discard(self)
        for raise_it in unheard:
            _UnheardFailure(raise_it)

    def finish(self, patience: float | None = None) -> bool:
        """Waits as long as `patience` allows, and closes. Returns whether it got so far."""
        # Other ranks may be waiting for messages that will not be sent now.
        self._close_communicators()
        # A view that this thread has left open ends with the manager.
        with contextlib.suppress(Error):
            if not self.await_tasks(patience):
                return False
        self.close()
        return True

    def drop(self, by_collector: bool) -> None:
        """Ends a manager to which nothing refers any more, on whichever thread finds that."""
        if self.is_closed:
            return
        _unfinished.add(self)
        if sys.is_finalizing():
            _core.keep_forever(self)
            return
        rest = self.finish
        # One of Ceria's own threads could be waiting for itself.
        if not _core.is_in_callback():
            try:
                if self.finish(_COLLECTORS_PATIENCE if by_collector else None):
                    return
            except KeyboardInterrupt:
                rest = self._interrupt_and_finish
        with contextlib.suppress(RuntimeError):  # at exit no thread starts, and none is needed
            _thread.start_new_thread(rest, ())

    def _interrupt_and_finish(self, patience: float | None = None) -> bool:
        """A finalizer cannot raise, so Ctrl-C is repeated once it has returned."""
        time.sleep(0.02)
        _thread.interrupt_main()
        return self.finish(patience)

    def _close_communicators(self) -> None:
        while self.communicators:
            self.communicators.pop().close()


@atexit.register
def _finish_all() -> None:
    """Pending tasks end while Python can still run them, unless the user has asked to stop."""
    # At a prompt, the last exception is not what has ended the program.
    cause = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    try:
        if not isinstance(cause, KeyboardInterrupt):
            # The tasks of the first may drop managers of their own.
            for sessions in (_open, _unfinished):
                for session in list(sessions):
                    session.finish()
    finally:
        for session in (*_open, *_unfinished):
            session.is_closed = True
            _core.keep_forever(session)


def _forget_all() -> None:
    """A forked child has none of the threads. Its copies of lent arrays are its own."""
    for session in (*_open, *_unfinished):
        session.is_closed = True
        session.end_loans()
        _core.keep_forever(session)
    _open.clear()
    _unfinished.clear()


os.register_at_fork(after_in_child=_forget_all)
