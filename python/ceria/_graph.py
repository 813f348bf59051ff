"""Recording and replay."""

from typing import TYPE_CHECKING, SupportsIndex

from ceria import _core
from ceria._arguments import Data
from ceria._task import Task

if TYPE_CHECKING:
    from ceria._manager import TaskManager


class Graph(_core.Graph):
    """The tasks of a `with manager.record() as graph:` block, with their order worked out once.

    It keeps its manager, its functions and its arrays alive. Each replay lends the arrays again.
    """

    __module__ = "ceria"
    __slots__ = ("__weakref__", "_manager")

    def __init__(self, manager: "TaskManager") -> None:
        super().__init__(manager._session)
        self._manager = manager

    def replay(self, count: SupportsIndex = 1) -> Task:
        """Runs the tasks `count` times over, as if they were submitted again now. Does not wait."""
        return Task(self._manager._session, self._replay(count, None))

    def replay_while(self, flag: Data, most: SupportsIndex) -> Task:
        """Runs them while `flag`, a buffer of one integer, is not 0 before the round, and at most
        `most` times. No device waits for the host to decide."""
        session = self._manager._session
        return Task(session, self._replay(most, session.region_of(flag)))

    @property
    def size(self) -> int:
        """The number of recorded tasks."""
        return self._size

    def to_dot(self) -> str:
        """The tasks and their dependencies in Graphviz's DOT language."""
        return self._to_dot()

    def __repr__(self) -> str:
        state = f"tasks: {self.size}" if self._is_recorded else "not recorded"
        return f"<ceria.Graph, {state}>"
