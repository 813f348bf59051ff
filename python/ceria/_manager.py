"""The manager, which runs tasks."""

import gc
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self, SupportsIndex, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import DTypeLike

from ceria import _core, _drivers
from ceria._arguments import Data, UpTo
from ceria._buffer import Buffer, ShapeLike, shape_and_element
from ceria._choices import Target, Usage, choose
from ceria._errors import invalid_argument
from ceria._graph import Graph
from ceria._kernel import (
    Kernel,
    KernelOptions,
    PathLike,
    check_function_has_no_options,
    check_is_text,
    compile_options,
)
from ceria._machine import DeviceInfo, DeviceStats, Stats, device_from
from ceria._scalars import element_of
from ceria._session import Session
from ceria._task import Task

Body: TypeAlias = Kernel | Callable[..., object]
Range: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
Place: TypeAlias = Target | DeviceInfo | str


class TaskManager:
    """Runs tasks on CPU workers and devices, with the result they would give one after another.

    Any thread may submit. Leaving a `with` block waits and closes. So does dropping the manager,
    but a failure that nobody has heard then goes to `sys.unraisablehook`.

    A setting that is None takes its environment variable, such as CERIA_DEVICES, or its default.

    cpu_workers: the number of worker threads.
    devices: "auto", "none", "all", "opencl", "cuda", or a list such as "opencl:0,cuda:1".
    stages: chunks in flight on each device.
    device_memory: a cap in bytes on each device.
    cache_dir: the folder for compiled programs and the cost model.
    trace: a file for a timeline, which is written when the manager closes.
    max_pending: unfinished tasks at which a submitter is held back.
    """

    __module__ = "ceria"

    def __init__(
        self,
        *,
        cpu_workers: int | None = None,
        devices: str | None = None,
        stages: int | None = None,
        device_memory: int | None = None,
        cache_dir: PathLike | None = None,
        trace: PathLike | None = None,
        max_pending: int | None = None,
    ) -> None:
        self._session = Session(
            {
                "cpu_workers": cpu_workers,
                "devices": _drivers.usable(devices),
                "stages": stages,
                "device_memory": device_memory,
                "cache_dir": cache_dir,
                "trace": trace,
                "max_pending": max_pending,
            }
        )

    @overload
    def register_task(
        self, file: PathLike, entry: str, **options: Unpack[KernelOptions]
    ) -> Kernel: ...
    @overload
    def register_task(self, file: str, entry: Callable[..., object]) -> Kernel: ...
    def register_task(
        self, file: PathLike, entry: str | Callable[..., object], **options: Unpack[KernelOptions]
    ) -> Kernel:
        """Compiles the kernel `entry` of a `.cl` or `.cu` file, or loads it from the cache.

        The keywords are those of `KernelOptions`. `register_task(name, function)` makes a kernel
        that has only a CPU implementation so far.
        """
        if isinstance(entry, str):
            return self.register_tasks([(file, entry, options)])[0]
        check_function_has_no_options(options)
        return self._kernel(
            self._session.register_function(str(file), self._session.host_body(entry))
        )

    def register_tasks(
        self, files: Iterable[tuple[PathLike, str] | tuple[PathLike, str, KernelOptions]]
    ) -> list[Kernel]:
        """Registers each `(file, entry)` or `(file, entry, options)`, compiling in parallel."""
        wanted = [
            (item[0], item[1], compile_options(item[2] if len(item) == 3 else {})) for item in files
        ]
        return [self._kernel(inner) for inner in self._session.register_files(wanted)]

    def register_source(self, text: str, entry: str, **options: Unpack[KernelOptions]) -> Kernel:
        """Like `register_task`, for source text. It is CUDA if it has `__global__`."""
        check_is_text(text, "register_source", "register_task")
        return self._kernel(self._session.register_source(text, entry, compile_options(options)))

    def find_task(self, name: str) -> Kernel:
        """The kernel last registered under `name`."""
        found = self._session.find_task(name)
        return Kernel(self._session, self._session.kernels.get(name, found))

    def allocate(
        self, shape: ShapeLike, dtype: DTypeLike = np.float64, usage: Usage | str = Usage.shared
    ) -> Buffer:
        """A buffer of zeros, in Ceria's own memory. It stays wherever it was last used."""
        is_scratch = choose(Usage, usage, "usage") == Usage.scratch
        session = self._session
        return Buffer(session, session.allocate(*shape_and_element(shape, dtype), is_scratch))

    def wrap(self, array: Data) -> Buffer:
        """Lends `array` without a copy, until `wait`, `Buffer.release` or the end of the buffer.

        Unlike a bare array, it stays on its device when a task is waited for. A task that comes
        after it has been handed back lends it again.
        """
        return Buffer(self._session, self._session.wrap(array))

    def iterate(
        self,
        body: Body,
        range: Range | UpTo,
        *arguments: object,
        on: Place | None = None,
        group_size: Range | None = None,
        name: str | None = None,
        priority: int = 0,
        wait_for: Task | Iterable[Task] | None = None,
    ) -> Task:
        """Submits a loop over `range`: an integer, or a tuple whose first dimension is fastest.

        `body` is a `Kernel`; a function, which takes a `Block` before the arguments; or a Numba
        cfunc, which takes a begin and an end for each dimension.

        on: a `Target`, or one of `devices()` or its id.
        group_size: the size of a work-group or block.
        name: the task's name in errors, traces and `describe_pending`.
        priority: among ready tasks, higher ones start first.
        wait_for: tasks that must have ended well first, whatever data they use.
        """
        session = self._session
        inner, name = (body._inner, name) if type(body) is Kernel else self._function(body, name)
        task = session.iterate(inner, range, arguments, on, group_size, name, priority, wait_for)
        return Task(session, task)

    def spawn(
        self,
        body: Body,
        *arguments: object,
        on: Place | None = None,
        name: str | None = None,
        priority: int = 0,
        wait_for: Task | Iterable[Task] | None = None,
    ) -> Task:
        """Submits one call of a function, or one work-item of a kernel. See `iterate`."""
        session = self._session
        inner, name = (body._inner, name) if type(body) is Kernel else self._function(body, name)
        task = session.spawn(inner, arguments, on, name, priority, wait_for)
        return Task(session, task)

    def spawn_io(
        self,
        body: Body,
        *arguments: object,
        name: str | None = None,
        priority: int = 0,
        wait_for: Task | Iterable[Task] | None = None,
    ) -> Task:
        """Submits a call that may block, to run off the compute workers."""
        return self.spawn(
            body, *arguments, on=Target.io, name=name, priority=priority, wait_for=wait_for
        )

    def fill(self, buffer: Data, value: object) -> Task:
        """A task that sets every element, on the processor where the buffer lies."""
        region = self._written(buffer, "fill: the buffer")
        return self._run(_core.fill(element_of(value, region.dtype).tobytes()), region)

    def copy(self, source: Data, destination: Data) -> Task:
        """A task that copies every element, on the processor where the data lies. The two have
        the same dtype and size, and do not overlap."""
        read = self._session.region_of(source)
        written = self._written(destination, "copy: the destination")
        check_same_dtype("copy", read, written)
        return self._run(_core.copy(), read, written)

    def record(self) -> Graph:
        """`with manager.record() as graph:` captures the tasks that this thread submits in the
        block, and runs none of them."""
        return Graph(self)

    def wait(self) -> None:
        """Waits for the tasks submitted so far and their children, hands all arrays back, and then
        raises the earliest failure that has not been raised yet."""
        self._session.wait()

    def close(self) -> None:
        """Does what `wait` does, then stops the threads and writes the trace. Buffers can still be
        read. If the wait is interrupted, the manager stays open."""
        if not self._session.is_closed:
            self._session.await_tasks(None)
            try:
                self._session.wait()
            finally:
                self._session.close()

    def devices(self) -> list[DeviceInfo]:
        """The devices in use."""
        return [device_from(fields) for fields in self._session.devices()]

    def cpu_workers(self) -> int:
        """The number of worker threads."""
        return self._session.cpu_workers()

    def device_memory(self, device: DeviceInfo | str) -> int:
        """The bytes that tasks may hold at once on one of `devices()`."""
        return self._session.device_memory(device if isinstance(device, str) else device.id)

    def stats(self) -> Stats:
        """What has happened since the manager started."""
        totals, devices = self._session.stats()
        return Stats(**totals, devices=[DeviceStats(**fields) for fields in devices])

    def describe_pending(self) -> str:
        """A line for each unfinished task, saying what it waits for."""
        return self._session.describe_pending()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is not None and issubclass(kind, KeyboardInterrupt):
            self._session.abandon()
            return
        try:
            if kind is None:
                self.close()
            elif not self._session.is_closed:
                self._session.finish()  # a task's failure must not hide this exception
        except KeyboardInterrupt:
            self._session.abandon()
            raise

    # The collector marks an object before it finalizes it, and a count of 0 does so afterwards.
    def __del__(self, is_collected: Callable[[object], bool] = gc.is_finalized) -> None:
        if hasattr(self, "_session"):
            self._session.drop(by_collector=is_collected(self))

    def __reduce__(self) -> str:
        raise TypeError("a TaskManager cannot be copied or pickled; each process makes its own")

    def __repr__(self) -> str:
        state = "closed, " if self._session.is_closed else ""
        devices = ", ".join(f"{device.id} ({device.name})" for device in self.devices())
        workers = self.cpu_workers()
        return f"<ceria.TaskManager, {state}workers: {workers}, devices: {devices or 'none'}>"

    def _kernel(self, inner: _core.Kernel) -> Kernel:
        self._session.kernels[inner.name] = inner
        return Kernel(self._session, inner)

    def _function(self, body: object, name: str | None) -> tuple[object, str]:
        own_name = getattr(body, "__name__", type(body).__name__)
        return self._session.host_body(body), str(own_name) if name is None else name

    def _written(self, data: Data, what: str) -> _core.Region:
        region = self._session.region_of(data)
        if not region.writable:
            raise invalid_argument(f"{what} is read-only; give a writable array, such as a.copy()")
        region.is_written = True
        return region

    def _run(self, operation: Any, *regions: _core.Region) -> Task:
        return Task(self._session, self._session.run(operation, *regions))


def check_same_dtype(call: str, source: _core.Region, destination: _core.Region) -> None:
    if source.dtype != destination.dtype:
        raise invalid_argument(
            f"{call}: the source has dtype {source.dtype} and the destination "
            f"{destination.dtype}; make the two agree"
        )
