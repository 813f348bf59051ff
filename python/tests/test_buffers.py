"""Buffers, views, `fill`, `copy` and the algorithms."""

import gc

import numpy as np
import pytest

import ceria


def test_a_buffer_has_a_shape_and_starts_at_zero(cpu):
    buffer = cpu.allocate((2, 3), (np.int16, 4), usage="scratch")
    assert (buffer.shape, buffer.dtype, buffer.size, buffer.nbytes) == ((2, 3, 4), np.int16, 24, 48)
    assert repr(buffer) == "<ceria.Buffer of int16, shape (2, 3, 4)>"
    assert np.array_equal(np.array(buffer), np.zeros((2, 3, 4)))


def test_views_see_tasks_and_tasks_see_views(manager, kernels, on):
    buffer = manager.allocate((2, 2), np.float32)
    with buffer.write() as array:
        array[:] = [[1, 2], [3, 4]]
    manager.iterate(kernels.twice, 4, buffer, on=on)
    buffer.prefetch()
    with buffer.read() as array:
        assert array.tolist() == [[2, 4], [6, 8]]
        assert not array.flags.writeable


def test_a_view_of_a_wrapped_array_leaves_it_as_it_was(cpu):
    values = np.zeros(2)
    buffer = cpu.wrap(values)
    with buffer.write() as array:
        array[0] = 1
    assert not values.flags.writeable
    cpu.wait()
    assert buffer.read()[0] == 1
    assert values.flags.writeable


def test_an_array_that_outlives_its_view_is_safe_and_read_only():
    with ceria.TaskManager(devices="none") as manager, manager.allocate(1 << 20).write() as array:
        array[:] = 7
    del manager
    gc.collect()
    assert array[-1] == 7
    with pytest.raises(ValueError, match="read-only"):
        array[0] = 1


def test_a_buffer_can_be_read_after_its_manager_has_closed(manager, kernels, on, refused):
    allocated, wrapped = manager.allocate(4, np.float32), manager.wrap(np.ones(4, np.float32))
    for buffer in (allocated, wrapped):
        manager.iterate(kernels.add, 4, buffer, 2, on=on)
    manager.close()
    assert (allocated.read()[0], wrapped.read()[0]) == (2, 3)
    with refused("TaskManager", "invalid_state"):
        manager.fill(allocated, 0)


def test_an_array_whose_view_outlasts_its_manager_comes_back(cpu):
    values = np.ones(1)
    buffer = cpu.wrap(values)
    with buffer.read() as array:
        cpu.close()
        assert array[0] == 1
    assert values.flags.writeable


def test_waiting_behind_an_own_view_is_a_deadlock(cpu, refused):
    buffer = cpu.allocate(1)
    with buffer.read():
        task = cpu.fill(buffer, 1)
        with refused("view", "deadlock"):
            task.wait()
    assert buffer.read()[0] == 1


def test_parts_share_their_buffers_memory(cpu):
    buffer = cpu.allocate((3, 2), np.int32)
    cpu.fill(buffer[0], 1)
    cpu.fill(buffer[-2:], 2)
    cpu.fill(buffer.slice(5, 1).as_(np.uint8), 255)
    assert np.array(buffer.reshape((2, 3))).tolist() == [[1, 1, 2], [2, 2, -1]]
    assert buffer[2:1].size == 0


@pytest.mark.parametrize(
    ("misuse", "text"),
    [
        (lambda m, b: b.slice(3, 2), r"slice\(3, 2\).*4 elements"),
        (lambda m, b: b[::2], "no step"),
        (lambda m, b: b[0], r"read\(\)\[index\]"),
        (lambda m, b: b.reshape(3), "cannot have shape 3"),
        (lambda m, b: b.as_(np.uint8)[1:].as_(np.int32), "not aligned"),
        (lambda m, b: m.allocate(-1), "extents"),
        (lambda m, b: m.allocate(2.0), "a shape is"),
        (lambda m, b: m.allocate(1, object), "dtype object"),
        (lambda m, b: m.allocate(1, usage="pinned"), '"shared", "scratch"'),
        (lambda m, b: m.wrap([1]), "a list is no Buffer"),
        (lambda m, b: m.wrap(b"bytes").write(), "read-only"),
        (lambda m, b: m.fill(b, 1.5), "int32 cannot hold 1.5"),
        (lambda m, b: m.fill(b, 2**31), "cannot hold"),
        (lambda m, b: m.fill(b, np.int64(2**40)), "cannot hold"),
        (lambda m, b: m.fill(b.as_(np.float32), 1e300), "cannot hold"),
        (lambda m, b: m.fill(b.as_(np.float32), None), "cannot hold"),
        (lambda m, b: m.fill(b, [1, 2]), "cannot hold"),
        (lambda m, b: m.fill(b"bytes", 1), "read-only"),
        (lambda m, b: m.copy(b, np.zeros(4, np.float32)), "int32 and the destination float32"),
        (lambda m, b: m.copy(b, np.zeros(3, np.int32)), "4 elements"),
        (lambda m, b: ceria.sort(m, b.as_(np.complex64)), "numbers of 32 or 64 bits"),
        (lambda m, b: ceria.sort(m, b, on="cuda:0"), "certain device"),
        (lambda m, b: ceria.TaskManager(devices="none").fill(b, 1), "another TaskManager"),
    ],
)
def test_misuse_is_refused(cpu, refused, misuse, text):
    with refused(text):
        misuse(cpu, cpu.allocate(4, np.int32))


def test_too_much_memory_is_an_error(cpu, refused):
    for shape in (2**55, (2**40, 2**40)):
        with refused("bytes", "out_of_memory"):
            cpu.allocate(shape)


def test_fill_and_copy_take_any_dtype(cpu):
    dtype = np.dtype([("a", "i2"), ("b", "f8")], align=True)
    buffer, result = cpu.allocate(3, dtype), np.zeros(3, dtype)
    cpu.fill(buffer, (1, 2.5))
    cpu.copy(buffer, result).wait()
    assert result.tolist() == [(1, 2.5)] * 3


@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_the_algorithms(manager, on, dtype):
    random = np.random.default_rng(1)
    keys = random.integers(-50, 50, 3000).astype(dtype)
    flags = (keys > 0).astype(np.uint32)
    sums, kept, count = np.empty_like(keys), np.zeros_like(keys), np.zeros(1, np.uint32)
    alone, paired, order = keys.copy(), keys.copy(), np.arange(3000, dtype=np.complex64)
    ceria.exclusive_scan(manager, keys, sums, on=on).wait()
    assert (sums == np.cumsum(keys) - keys).all()
    ceria.compact(manager, keys, flags, kept, count, on=on).wait()
    assert np.array_equal(kept[: count[0]], keys[keys > 0])
    ceria.sort(manager, alone, on=on).wait()
    assert (alone == np.sort(keys)).all()
    ceria.sort_by_key(manager, paired, order, on=on).wait()
    assert (order == np.argsort(keys, kind="stable")).all()
    assert all(array.flags.writeable for array in (keys, flags, kept, alone, paired, order))
