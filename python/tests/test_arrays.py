"""Arrays are shared and not copied, and are neither dangling nor stale."""

import array
import ctypes
import gc
import mmap
import weakref

import numpy as np
import pytest

import ceria


def read_only(values):
    values.flags.writeable = False
    return values


def ones(count=4):
    return np.ones(count, np.float32)


@pytest.mark.parametrize(
    ("given", "text"),
    [
        (ones(8)[::2], "argument 1: the array is strided.*ascontiguousarray"),
        (ones()[::-1], "strided"),
        (np.ones((2, 2), np.float32, order="F"), "Fortran's order.*a.T"),
        (np.ones(4, ">f4"), "byte-swapped.*astype"),
        (np.ones(4, [("a", ">f4")]), "byte-swapped"),
        (np.ones(4), "buffer of float, but the task gives a buffer of double.*astype"),
        (np.ones(4, np.int32), "buffer of int32"),
        (np.ones(4, object), "dtype object"),
        (np.frombuffer(bytearray(17), np.float32, offset=1), "not aligned"),
        (read_only(ones()), "may write argument 1, which is read-only.*writable"),
        (ceria.inout(read_only(ones())), "read-only.*copy"),
        (ceria.inout([1.0] * 4), "a float is no Buffer and no array"),
        (memoryview(ones(8))[::2], "strided"),
    ],
)
def test_an_array_that_would_need_a_copy_is_refused(cpu, kernels, refused, given, text):
    with refused(text):
        cpu.iterate(kernels.twice, 4, given)


def test_a_read_only_array_may_be_read_and_stays_so(manager, kernels, on):
    source, result = read_only(ones()), np.zeros(4, np.float32)
    manager.iterate(kernels.assign, 4, source, result, on=on).wait()
    assert (result == 1).all()
    assert not source.flags.writeable


@pytest.mark.parametrize(
    "make",
    [
        lambda: array.array("f", [1] * 4),
        lambda: (ctypes.c_float * 4)(1, 1, 1, 1),
        lambda: memoryview(bytearray(ones().tobytes())).cast("f"),
    ],
)
def test_the_buffer_protocol(manager, kernels, on, make):
    values = make()
    manager.iterate(kernels.twice, 4, values, on=on).wait()
    assert list(values) == [2] * 4


def test_lent_bytes_cannot_be_freed(cpu, gate):
    growing, mapped = bytearray(8), mmap.mmap(-1, 8)
    task = cpu.spawn(gate, growing, mapped)
    with pytest.raises(BufferError):
        growing.extend(bytes(1000))
    with pytest.raises(BufferError):
        mapped.close()
    gate.open()
    task.wait()
    growing.extend(bytes(1000))
    mapped.close()


def test_a_task_has_the_arrays_own_memory(cpu):
    values, addresses = ones(), []
    cpu.spawn(lambda given: addresses.append(given.ctypes.data), values).wait()
    assert addresses == [values.ctypes.data]


def test_an_array_lives_as_long_as_its_task(cpu, gate):
    values, seen = np.arange(1 << 18), []
    alive = weakref.ref(values)
    first = cpu.spawn(gate)
    task = cpu.spawn(lambda given: seen.append(given[-1]), values, wait_for=first)
    del values
    gc.collect()
    assert alive() is not None
    gate.open()
    task.wait()
    assert seen == [(1 << 18) - 1]
    assert alive() is None


def test_a_lent_array_and_its_base_refuse_writes(cpu, gate):
    base = ones(8)
    part = base[:4]
    task = cpu.spawn(gate, ceria.in_(part))
    for lent in (part, base, base[2:]):
        with pytest.raises(ValueError, match="read-only"):
            lent[0] = 5
    gate.open()
    task.wait()
    base[0] = part[1] = 5
    assert base[:3].tolist() == [5, 5, 1]


@pytest.mark.parametrize(
    "take", [lambda a: a[1], lambda a: a[1:], lambda a: a.ravel()[4:], lambda a: a.T.T.view()[1]]
)
def test_a_view_taken_during_a_loan_may_be_lent_too(cpu, kernels, gate, take):
    rows = np.ones((2, 4), np.float32)
    cpu.spawn(gate, rows[0])
    second = take(rows)
    cpu.iterate(kernels.twice, 4, second).wait()
    assert not rows.flags.writeable
    gate.open()
    cpu.wait()
    assert rows.tolist() == [[1] * 4, [2] * 4]
    assert rows.flags.writeable
    assert second.flags.writeable


def test_a_read_only_view_stays_so_during_a_loan(cpu, kernels, gate, refused):
    values = ones()
    frozen = read_only(values.view())
    cpu.spawn(gate, values)
    with refused("read-only"):
        cpu.iterate(kernels.twice, 4, frozen)


def test_changes_between_waits_are_seen(manager, kernels, on):
    values = np.zeros(1000, np.float32)
    for round in range(20):
        values[500] = round
        manager.iterate(kernels.twice, 1000, values, on=on).wait()
        assert values[500] == 2 * round


def test_a_chain_on_a_bare_array_moves_it_once(manager, kernels, on):
    values = np.zeros(1000, np.float32)
    for _ in range(200):
        task = manager.iterate(kernels.add, 1000, values, 1, on=on)
    task.wait()
    assert (values == 200).all()
    assert manager.stats().bytes_uploaded <= values.nbytes


def test_a_wait_brings_home_the_arrays_of_earlier_tasks(manager, kernels, on):
    first, second = ones(), manager.allocate(4, np.float32)
    manager.iterate(kernels.twice, 4, first, on=on)
    manager.iterate(kernels.assign, 4, first, second, on=on)
    manager.iterate(kernels.twice, 4, second, on=on).wait()
    assert (first == 2).all()
    assert first.flags.writeable


def test_done_and_a_view_bring_arrays_home(manager, kernels, on):
    values, result = ones(), manager.allocate(4, np.float32)
    task = manager.iterate(kernels.twice, 4, values, on=on)
    while not task.done():
        pass
    values += 1
    manager.iterate(kernels.twice, 4, values, on=on)
    manager.iterate(kernels.assign, 4, values, result, on=on)
    assert result.read()[0] == values[0] == 6
    assert values.flags.writeable


def test_an_array_that_a_later_task_reads_is_current_but_lent(manager, kernels, on, gate):
    values = ones()
    writer = manager.iterate(kernels.twice, 4, values, on=on)
    reader = manager.spawn(lambda given: None, ceria.in_(values), wait_for=manager.spawn(gate))
    writer.wait()
    assert (values == 2).all()
    assert not values.flags.writeable
    gate.open()
    reader.wait()
    assert values.flags.writeable


def test_a_wrapped_array_stays_lent_until_it_is_asked_for(manager, kernels, on):
    values = ones()
    buffer = manager.wrap(values)
    manager.iterate(kernels.twice, 4, buffer, on=on).wait()
    assert not values.flags.writeable
    assert manager.stats().bytes_downloaded == 0
    for give_back in (manager.wait, buffer.release):
        give_back()
        values += 1
        manager.iterate(kernels.twice, 4, buffer, on=on).wait()
        assert not values.flags.writeable
    del buffer, give_back
    assert (values == 14).all()
    assert values.flags.writeable


def test_a_bare_array_comes_home_although_it_is_wrapped_too(manager, kernels, on):
    values = ones(8)
    buffer = manager.wrap(values[:4])
    manager.iterate(kernels.twice, 8, values, on=on).wait()
    assert (values == 2).all()
    assert buffer.read()[0] == 2


def test_a_failed_task_hands_its_arrays_back(cpu):
    values = ones()
    with pytest.raises(ZeroDivisionError):
        cpu.spawn(lambda given: 1 / 0, values).wait()
    values[:] = 3
    cpu.spawn(lambda given: given.__imul__(2), values).wait()
    assert (values == 6).all()


def test_a_program_that_never_waits_does_not_collect_arrays(manager, kernels, on):
    total = manager.allocate(4, np.float32)
    alive = []
    for _ in range(2000):
        values = ones()
        alive.append(weakref.ref(values))
        task = manager.iterate(kernels.saxpy, 4, 1, values, total, on=on)
        while repr(task) != "<ceria.Task, done>":  # which hands nothing back
            pass
    assert sum(reference() is not None for reference in alive) < 200
    assert total.read()[0] == 2000


def test_empty_arrays_and_those_of_no_dimensions(manager, kernels, on):
    single = np.array(3, np.float32)
    manager.iterate(kernels.twice, 0, ones(0), on=on)
    manager.spawn(kernels.twice, single, on=on).wait()
    assert single == 6


def test_a_hand_back_that_found_the_array_busy_is_tried_again(cpu, gate):
    values = np.ones(100)
    first = cpu.spawn(gate, ceria.in_(values))
    cpu.spawn(id, ceria.in_(values[:10])).wait()
    gate.open()
    first.wait()
    assert values.flags.writeable


def test_a_prefetched_buffer_that_is_dropped_goes_back_with_its_task(manager, kernels, on, gate):
    values = ones(1 << 22)
    buffer = manager.wrap(values)
    task = manager.iterate(kernels.twice, values.size, buffer, on=on, wait_for=manager.spawn(gate))
    buffer.prefetch()
    del buffer
    gate.open()
    task.wait()
    assert values.flags.writeable
    assert values[-1] == 2
