"""What a manager shares with its handles, and the ways in which a manager ends."""

import _thread
import atexit
import contextlib
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from typing import Any

from ceria import _cfunc, _core
from ceria._errors import Error, invalid_argument

# The collector may run while its thread holds a lock that a task needs. So it waits only this many
# seconds for a manager's tasks, and leaves the rest to another thread.
_COLLECTORS_PATIENCE = 0.25
# Work that Ctrl-C has abandoned gets only as long as it takes to see whether any is left.
_PATIENCE_AFTER_CTRL_C = 0.02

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
        self._closing = threading.RLock()
        self._is_closing = False
        self._abandoned_at: int | None = None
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

    def abandon(self) -> None:
        """After Ctrl-C: nothing waits for the tasks unasked, until the program submits another."""
        self._abandoned_at = self.submissions

    @property
    def is_abandoned(self) -> bool:
        return self._abandoned_at == self.submissions

    def close(self) -> None:
        """Stops the threads, once the tasks have ended, and reports the unheard failures."""
        with self._closing:
            # A finalizer that runs meanwhile may come back here, on this thread.
            if self.is_closed or self._is_closing:
                return
            try:
                self._is_closing = True
                self._close_communicators()
                unheard = self.shut_down()
                self.is_closed = True
            finally:
                self._is_closing = False
        _open.discard(self)
        _unfinished.discard(self)
        try:
            self.close_loans()
        finally:
            for raise_it in unheard:
                _UnheardFailure(raise_it)

    def finish(self, patience: float | None = None) -> bool:
        """Waits as long as `patience` allows, and closes. Returns whether it got so far."""
        if patience is not None and self.communicators:
            return False  # closing one waits for the other ranks, without limit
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
        interruption = None
        # One of Ceria's own threads could be waiting for itself.
        if not _core.is_in_callback():
            patience = _COLLECTORS_PATIENCE if by_collector else None
            try:
                if self.finish(_PATIENCE_AFTER_CTRL_C if self.is_abandoned else patience):
                    return
            except Error:
                raise
            except BaseException as raised:  # by a signal's handler
                interruption = raised.with_traceback(None)
                if isinstance(raised, KeyboardInterrupt):
                    self.abandon()
        with contextlib.suppress(RuntimeError):  # at exit no thread starts, and none is needed
            _thread.start_new_thread(self._take_over, (interruption,))

    def _take_over(self, interruption: BaseException | None) -> None:
        """A finalizer cannot raise, so what has interrupted it is raised once it has returned."""
        if interruption is not None:
            time.sleep(0.02)
            _core.raise_in_main_thread(interruption)
        self.finish()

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
                    session.finish(_PATIENCE_AFTER_CTRL_C if session.is_abandoned else None)
    except KeyboardInterrupt:
        for session in (*_open, *_unfinished):
            session.abandon()
        raise
    finally:
        left = (*_open, *_unfinished)
        # The library's own handler would wait for as long as a device makes progress.
        if any(session.is_abandoned and session.devices() for session in left):
            _core.skip_exit_handlers()
        for session in left:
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
