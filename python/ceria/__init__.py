"""A task runtime for CPUs and GPUs.

A task is a kernel in an OpenCL or CUDA file, or a function, and its arguments are arrays. Ceria
works out the order, picks the processors and moves the data:

    values = np.ones(1 << 20, np.float32)
    with ceria.TaskManager() as manager:
        twice = manager.register_task("twice.cl", "twice")
        manager.iterate(twice, values.size, values)

`ceria.mpi`, which is imported on its own, makes messages into tasks.
"""

# First, or an environment with its own libstdc++, as conda has, would get the system's older one.
import numpy  # noqa: F401

from ceria import _core
from ceria._algorithms import compact, exclusive_scan, sort, sort_by_key
from ceria._arguments import (
    Access,
    Block,
    discard,
    in_,
    inout,
    lazy_in,
    local,
    out,
    piece_halo_back,
    piece_halo_front,
    piece_offset,
    piece_size,
    reduce,
    split,
    up_to,
    value,
    value_of,
)
from ceria._buffer import Buffer, View
from ceria._choices import Api, DeviceType, Reduction, Target, Usage
from ceria._errors import Error, ErrorCode
from ceria._graph import Graph
from ceria._kernel import Kernel, KernelOptions
from ceria._machine import Counters, DeviceInfo, DeviceStats, Stats, devices, usable_cores
from ceria._manager import TaskManager
from ceria._param import Param
from ceria._task import Task

__version__ = _core.version

sum = Reduction.sum
minimum = Reduction.minimum
maximum = Reduction.maximum

__all__ = [
    "Access",
    "Api",
    "Block",
    "Buffer",
    "Counters",
    "DeviceInfo",
    "DeviceStats",
    "DeviceType",
    "Error",
    "ErrorCode",
    "Graph",
    "Kernel",
    "KernelOptions",
    "Param",
    "Reduction",
    "Stats",
    "Target",
    "Task",
    "TaskManager",
    "Usage",
    "View",
    "compact",
    "devices",
    "discard",
    "exclusive_scan",
    "in_",
    "inout",
    "lazy_in",
    "local",
    "maximum",
    "minimum",
    "out",
    "piece_halo_back",
    "piece_halo_front",
    "piece_offset",
    "piece_size",
    "reduce",
    "sort",
    "sort_by_key",
    "split",
    "sum",
    "up_to",
    "usable_cores",
    "value",
    "value_of",
]
