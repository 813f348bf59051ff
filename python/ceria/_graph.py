"""Recording and replay."""

from typing import TYPE_CHECKING, Self, SupportsIndex

from ceria import _core
from ceria._arguments import Data
from ceria._errors import Error, ErrorCode
from ceria._task import Task

if TYPE_CHECKING:
    from ceria._manager import TaskManager


class Graph:
    """The tasks of a `with manager.record() as graph:` block, with their order worked out once.

    It keeps its manager, its functions and its arrays alive. Each replay lends the arrays again.
    """

    __module__ = "ceria"
    __slots__ = ("__weakref__", "_inner", "_manager", "_token")

    def __init__(self, manager: "TaskManager") -> None:
        self._manager = manager
        self._token: int | None = None
        self._inner: _core.Graph | None = None

    def __enter__(self) -> Self:
        if self._token is not None:
            raise Error(ErrorCode.invalid_state, "a Graph is recorded once; call record() again")
        self._token = self._manager._session.begin_recording()
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        self._inner = _core.end_recording(self._token or 0, kind is None)

    def replay(self, count: SupportsIndex = 1) -> Task:
        """Runs the tasks `count` times over, as if they were submitted again now. Does not wait."""
        session = self._manager._session
        return Task(session, self._recorded().replay(session, count, None))

    def replay_while(self, flag: Data, most: SupportsIndex) -> Task:
        """Runs them while `flag`, a buffer of one integer, is not 0 before the round, and at most
        `most` times. No device waits for the host to decide."""
        session = self._manager._session
        return Task(session, self._recorded().replay(session, most, session.region_of(flag)))

    @property
    def size(self) -> int:
        """The number of recorded tasks."""
        return self._recorded().size

    def to_dot(self) -> str:
        """The tasks and their dependencies in Graphviz's DOT language."""
        return self._recorded().to_dot()

    def __repr__(self) -> str:
        state = "not recorded" if self._inner is None else f"tasks: {self.size}"
        return f"<ceria.Graph, {state}>"

    def _recorded(self) -> _core.Graph:
        if self._inner is None:
            raise Error(
                ErrorCode.invalid_state,
                "the Graph has no tasks until `with manager.record() as graph:` has ended well",
            )
        return self._inner
