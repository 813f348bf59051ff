"""The handle of a task."""

from ceria import _core


class Task:
    """A submitted task. The handle may be dropped, and may outlive its manager."""

    __module__ = "ceria"
    __slots__ = ("_inner", "_session")

    def __init__(self, session: _core.Session, inner: _core.Task) -> None:
        self._session = session  # which owns its exception
        self._inner = inner

    def wait(self) -> None:
        """Waits for the task, brings home the arrays that it was given, and raises its failure.

        An array that a later task uses too stays lent until that one has been waited for.
        """
        self._inner.wait()

    def done(self) -> bool:
        """Whether the task has run, failed or been skipped. If so, its arrays are at home too."""
        return self._inner.done()

    def cancel(self) -> bool:
        """Makes the task fail as cancelled if it has not started. Returns whether it did."""
        return self._inner.cancel()

    def __repr__(self) -> str:
        return f"<ceria.Task, {'done' if self._inner.has_ended() else 'pending'}>"
