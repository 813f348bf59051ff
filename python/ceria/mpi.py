"""Messages between the ranks of an mpi4py communicator, as tasks."""

from dataclasses import astuple, dataclass
from typing import Any, Self

from mpi4py import MPI

from ceria._arguments import Data
from ceria._choices import Reduction, choose
from ceria._errors import Error, ErrorCode, invalid_argument
from ceria._manager import TaskManager
from ceria._task import Task

try:
    from ceria import _mpi
except ImportError as cause:
    raise ImportError(
        "ceria.mpi needs a package that was built with MPI, and that MPI's library; "
        "install MPI's development files, and then ceria again"
    ) from cause

__all__ = ["Communicator", "Part", "share_node"]


def _handle_of(ranks: MPI.Intracomm) -> int:
    if not isinstance(ranks, MPI.Intracomm) or ranks == MPI.COMM_NULL:
        raise invalid_argument(f"ceria.mpi needs an intra-communicator of mpi4py, not {ranks!r}")
    ours, theirs = _mpi.library_version().strip(), MPI.Get_library_version().strip("\0 \n")
    if ours != theirs:
        raise Error(
            ErrorCode.unsupported,
            f"ceria was built with {ours}, but mpi4py uses {theirs}; build both with one MPI",
        )
    return ranks.py2f()


def share_node(ranks: MPI.Intracomm, **settings: Any) -> dict[str, Any]:
    """Keywords for a `TaskManager`: `settings`, and for what they and the environment leave unset,
    this rank's share of its node's cores and devices. Collective."""
    return settings | _mpi.share_node(_handle_of(ranks), settings)


@dataclass(frozen=True)
class Part:
    """One rank's rows of a distributed array: `front` halo rows, its own `rows`, and `back` halo
    rows, of `stride` elements each. `first` is its first own row, counted in the whole array."""

    first: int
    rows: int
    front: int
    back: int
    stride: int

    @property
    def size(self) -> int:
        """The elements of its buffer, halos included."""
        return (self.front + self.rows + self.back) * self.stride

    @property
    def shape(self) -> tuple[int, int]:
        """The same as rows and columns."""
        return self.front + self.rows + self.back, self.stride

    def own(self, data: Data) -> Data:
        """A buffer or an array without its halos."""
        if len(data) == self.shape[0]:
            return data[self.front : self.front + self.rows]
        if len(data) != self.size:
            raise invalid_argument(f"the part has shape {self.shape}, but the data {data.shape}")
        return data[self.front * self.stride : (self.front + self.rows) * self.stride]


class Communicator:
    """Makes messages into tasks of `manager`, which are ordered by their buffers like any other.

    The nth send to a rank with a tag meets the nth receive there, in the order of submission. All
    ranks make it together, and close it together: by `close`, a `with` block, or with the manager.
    """

    def __init__(self, manager: TaskManager, ranks: MPI.Intracomm) -> None:
        self._manager = manager
        self._inner = _mpi.Communicator()
        manager._run(self._inner.open(_handle_of(ranks)))
        manager._session.communicators.append(self._inner)
        self.rank = ranks.Get_rank()
        self.size = ranks.Get_size()

    def send(self, data: Data, to: int, tag: int = 0) -> Task:
        """A task that reads `data`. It never waits for its receive."""
        return self._manager._run(self._inner.send(to, tag), self._manager._session.region_of(data))

    def receive(self, data: Data, from_: int, tag: int = 0) -> Task:
        """A task that overwrites `data`. It fails unless the message has this size and type."""
        region = self._manager._written(data, "receive: the buffer")
        return self._manager._run(self._inner.receive(from_, tag), region)

    def all_reduce(self, data: Data, reduction: Reduction | str) -> Task:
        """Combines the ranks' elements, and leaves the same bits on each. All ranks submit their
        all-reduces in the same order."""
        region = self._manager._written(data, "all_reduce: the buffer")
        how = choose(Reduction, reduction, "the reduction")
        return self._manager._run(self._inner.all_reduce(how), region)

    def distribute(
        self,
        rows: int,
        *,
        stride: int = 1,
        halo: int = 0,
        periodic: bool = False,
        owner: int | None = None,
    ) -> Part:
        """The part of this rank, or of `owner`, when `rows` of `stride` elements are dealt out
        evenly. It has `halo` rows of each neighbour; if `periodic`, the ends are neighbours."""
        rank = self.rank if owner is None else owner
        return Part(*self._inner.distribute(rows, stride, halo, periodic, rank))

    def exchange_halos(self, data: Data, part: Part) -> None:
        """Submits the messages that fill the halos of `data` from the neighbours' own rows."""
        region = self._manager._written(data, "exchange_halos: the buffer")
        self._manager._run(self._inner.exchange_halos(astuple(part)), region)

    def close(self) -> None:
        """Finishes the messages so far, and fails other ranks' receives that have no send here."""
        self._inner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<ceria.mpi.Communicator, rank {self.rank} of {self.size}>"
