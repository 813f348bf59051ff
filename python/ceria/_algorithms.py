"""Scans, compaction and sorts.

Each submits a few ordinary tasks, so it can be recorded, and returns the last of them. What is
scanned, and keys, are numbers of 32 or 64 bits. Arrays count as one row of elements.
"""

from ceria import _core
from ceria._arguments import Data
from ceria._choices import Target
from ceria._errors import invalid_argument
from ceria._manager import TaskManager, check_same_dtype
from ceria._task import Task


def exclusive_scan(
    manager: TaskManager, source: Data, destination: Data, *, on: Target | str = Target.any
) -> Task:
    """Sets each element of `destination` to the sum of the elements of `source` before it. The two
    are identical or apart."""
    read = manager._session.region_of(source)
    written = manager._written(destination, "exclusive_scan: the destination")
    check_same_dtype("exclusive_scan", read, written)
    return manager._run(_core.exclusive_scan(on), read, written)


def compact(
    manager: TaskManager,
    source: Data,
    flags: Data,
    destination: Data,
    count: Data,
    *,
    on: Target | str = Target.any,
) -> Task:
    """Copies the elements of `source` whose flag is not 0 to the front of `destination`, in order,
    and sets the one element of `count` to their number. `flags` and `count` are of `uint32`."""
    read = manager._session.region_of(source)
    written = manager._written(destination, "compact: the destination")
    check_same_dtype("compact", read, written)
    counted = manager._written(count, "compact: count")
    chosen = manager._session.region_of(flags)
    return manager._run(_core.compact(on), read, chosen, written, counted)


def sort(manager: TaskManager, keys: Data, *, on: Target | str = Target.any) -> Task:
    """Sorts in ascending order, with NaNs last."""
    return manager._run(_core.sort(on), manager._written(keys, "sort: keys"))


def sort_by_key(
    manager: TaskManager, keys: Data, values: Data, *, on: Target | str = Target.any
) -> Task:
    """Like `sort`, and moves each value with its key. Equal keys keep their order."""
    ordered = manager._written(keys, "sort_by_key: keys")
    carried = manager._written(values, "sort_by_key: values")
    if carried.count > ordered.count and carried.shape[:1] == (ordered.count,):
        row_bytes = carried.count // ordered.count * carried.dtype.itemsize
        raise invalid_argument(
            "sort_by_key: values has a row for each key, but a key carries one element; give it a "
            f'structured or void dtype, as with values.view("V{row_bytes}") for an array or '
            f'values.as_("V{row_bytes}") for a buffer'
        )
    return manager._run(_core.sort_by_key(on), ordered, carried)
