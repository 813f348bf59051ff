"""Python functions and Numba cfuncs as tasks."""

import ctypes
import pickle
import traceback

import numpy as np
import pytest

import ceria


def test_a_function_gets_arrays_and_other_objects_as_they_are(cpu):
    source, result, note, seen = np.ones((2, 3)), cpu.allocate((2, 3)), object(), []

    def body(a, b, *rest):
        seen.extend([a.flags.writeable, a.shape, *rest])
        b[:] = a + 1

    raw = np.zeros(1)
    cpu.spawn(body, ceria.in_(source), ceria.out(result), note, b"text", ceria.value(raw)).wait()
    assert seen[:4] == [False, (2, 3), note, b"text"]
    assert seen[4] is raw
    assert (np.array(result) == 2).all()


def test_functions_and_kernels_keep_their_order(manager, kernels, on):
    values = np.ones(100, np.float32)
    for _ in range(5):
        manager.iterate(kernels.twice, 100, values, on=on)
        manager.spawn(lambda given: given.__iadd__(1), values)
    manager.wait()
    assert (values == 63).all()


def test_blocks_cover_the_range_once(cpu):
    def mark(block, cells):
        cells[block.slices] += 1

    cells = np.zeros((70, 300), np.int32)
    cpu.iterate(mark, (300, 70), cells).wait()
    assert (cells == 1).all()


@pytest.mark.parametrize(
    ("reduction", "combine", "expected"),
    [(ceria.sum, np.add, 499_507), ("minimum", np.minimum, 0), (ceria.maximum, np.maximum, 999)],
)
def test_a_function_reduces(cpu, reduction, combine, expected):
    def body(block, values, total):
        total[0] = combine.reduce(values[block.slices], initial=total[0])

    total = np.array([7])
    cpu.iterate(body, 1000, ceria.in_(np.arange(1000)), ceria.reduce(total, reduction)).wait()
    assert total[0] == expected


def test_a_piece_is_a_problem_of_its_own(cpu):
    def number(block, rows, first, room):
        assert (rows.shape[1], room.shape, room.dtype) == (3, (5,), np.int8)
        for row in range(block.begin[0], block.end[0]):
            rows[row] = first + row

    rows = np.zeros((500, 3))
    pieces = ceria.split(ceria.discard(rows), stride=3)
    cpu.iterate(number, 500, pieces, ceria.piece_offset, ceria.local(np.int8, 5)).wait()
    assert (np.arange(500) == rows.T).all()


def test_a_list_arrives_as_a_list(cpu):
    seen = []

    def body(none, terms, factor):
        seen.extend([none, factor * sum(terms)[0]])

    cpu.spawn(body, ceria.in_([]), ceria.in_([np.ones(1), np.full(1, 2)]), 10).wait()
    assert seen == [[], 30]


def test_children_take_their_parents_place(manager, kernels, on):
    twice = kernels.twice

    def parent(values):
        values += 1
        manager.iterate(twice, 2, values[2:], on=on).wait()
        values[0] = values[3]

    for data in (np.ones(4, np.float32), manager.allocate(4, np.float32)):
        manager.fill(data, 1)
        manager.spawn(parent, data)
        manager.iterate(twice, 4, data, on=on).wait()
        assert np.array(data).tolist() == [8, 4, 8, 8]


def test_nested_waits_finish_on_one_worker():
    def fibonacci(n, result):
        if n < 2:
            result[0] = n
            return
        parts = np.zeros((2, 1), np.int64)
        for child in [manager.spawn(fibonacci, n - 1 - i, parts[i]) for i in range(2)]:
            child.wait()
        result[0] = parts.sum()

    result = np.zeros(1, np.int64)
    with ceria.TaskManager(devices="none", cpu_workers=1) as manager:
        manager.spawn(fibonacci, 10, result)
    assert result[0] == 55


def test_lazy_in_gives_a_buffer(manager, kernels, on):
    values, seen = manager.allocate(1000, np.float32), []
    manager.iterate(kernels.add, 1000, values, 3, on=on)
    manager.spawn(lambda all: seen.extend(all[:2].read()[:]), ceria.lazy_in(values)).wait()
    assert seen == [3, 3]
    assert manager.stats().bytes_downloaded <= 8


def test_an_array_that_a_task_has_kept_is_read_only(cpu):
    kept = []
    cpu.spawn(lambda *arrays: kept.extend(arrays), cpu.allocate(1 << 20), ceria.local("f4", 4))
    cpu.wait()
    assert kept[0][-1] == 0
    assert not kept[0].flags.writeable


def test_a_function_is_a_kernels_cpu_implementation(manager, kernels, on):
    def by_hand(block, values, term):
        values[block.slices] += 100 * term

    values = np.zeros(4, np.float32)
    kernels.add.add(by_hand)
    manager.iterate(manager.find_task("add"), 4, values, 1, on="cpu")
    manager.iterate(kernels.add, 4, values, 2, on=on).wait()
    assert (values == (102 if on == "device" else 300)).all()
    manager.spawn(manager.register_task("clear", lambda given: given.fill(0)), values).wait()
    assert (values == 0).all()


def test_options(cpu, gate, refused):
    order = []
    held = cpu.spawn_io(gate, name="the gate")
    later = cpu.spawn(order.append, "later", wait_for=[held], priority=3)
    cancelled = cpu.spawn(order.append, "cancelled", wait_for=held)
    assert "the gate" in cpu.describe_pending()
    assert cancelled.cancel()
    assert not later.done()
    gate.open()
    later.wait()
    with refused("cancelled", "cancelled"):
        cancelled.wait()
    assert order == ["later"]


def test_an_exception_arrives_with_its_traceback(cpu):
    thrown = KeyError("no input")

    def load(values):
        raise thrown

    buffer = cpu.allocate(1)
    failed = cpu.spawn(load, buffer)
    skipped = cpu.spawn(pytest.fail, buffer)
    lengths = set()
    for report in (failed.wait, skipped.wait, failed.wait):
        with pytest.raises(KeyError) as caught:
            report()
        frames = traceback.extract_tb(caught.tb)
        assert (caught.value, frames[-1].line) == (thrown, "raise thrown")
        lengths.add(len(frames))
    assert len(lengths) == 1
    with pytest.raises(KeyError):
        buffer.read()[0]
    cpu.fill(buffer, 1)
    assert buffer.read()[0] == 1


def test_leaving_the_block_raises_a_failure():
    with pytest.raises(ZeroDivisionError), ceria.TaskManager(devices="none") as manager:
        manager.spawn(lambda: 1 / 0)
    assert "closed" in repr(manager)


def test_bodies_that_would_not_run_are_refused(cpu, refused):
    async def later():
        pass

    with refused("coroutine"):
        cpu.spawn(later).wait()
    with refused("body is a Kernel"):
        cpu.spawn("twice")
    with refused("calling task", "deadlock"):
        cpu.spawn(cpu.close).wait()


def test_an_error_can_be_pickled():
    error = pickle.loads(pickle.dumps(ceria.Error("deadlock", "text")))
    assert (error.code, str(error)) == (ceria.ErrorCode.deadlock, "text")


@pytest.fixture(scope="module")
def scale():
    numba = pytest.importorskip("numba")

    @numba.cfunc("void(intp, intp, CPointer(float32), float32)")
    def scale(begin, end, values, factor):
        for i in range(begin, end):
            values[i] *= factor

    return scale


def test_a_cfunc_needs_no_interpreter_lock(cpu, scale):
    values, factor = np.ones(1000, np.float32), ceria.Param(2.0)
    with cpu.record() as graph:
        cpu.iterate(scale, 1000, values, factor)
    # The first is slow, so that the others end while this thread sleeps with the lock.
    slow = cpu.iterate(scale, 1 << 24, np.ones(1 << 24, np.float32), 2)
    for _ in range(3):
        cpu.iterate(scale, 1000, values, 3, wait_for=slow)
    graph.replay(2)
    ctypes.PyDLL(None).usleep(1_000_000)
    assert values[0] == values[-1] == 27 * 4


def test_a_cfunc_takes_two_dimensions_records_and_reductions(cpu):
    numba = pytest.importorskip("numba")
    dtype = np.dtype([("x", "i2"), ("y", "f8")], align=True)
    pointer, intp = numba.types.CPointer, numba.intp

    @numba.cfunc(numba.void(*[intp] * 4, pointer(numba.from_dtype(dtype)), pointer(numba.int64)))
    def weigh(left, right, top, bottom, cells, total):
        rows = numba.carray(cells, (20, 30))
        for y in range(top, bottom):
            for x in range(left, right):
                total[0] += rows[y, x].x * y

    total = np.zeros(1, np.int64)
    cpu.iterate(weigh, (30, 20), np.ones((20, 30), dtype), ceria.reduce(total, "sum")).wait()
    assert total[0] == 30 * 190


def test_a_cfunc_is_a_kernels_cpu_implementation(cpu, kernels, scale, refused):
    values = np.ones(4, np.float32)
    cpu.iterate(kernels.add.add(scale), 4, values, 5).wait()
    assert (values == 5).all()
    with refused("another dtype"):
        cpu.iterate(kernels.add, 4, np.ones(4), 5).wait()


@pytest.mark.parametrize(
    ("range", "arguments", "text"),
    [
        (4, (np.ones(4), 2), r"parameter 3 is float32\*.*another dtype"),
        (4, (1, 2), "gives a value"),
        (4, (np.ones(4, np.float32), 2**24 + 1), "cannot hold"),
        (4, (np.frombuffer(bytes(16), np.float32), 2), "read-only"),
        ((2, 2), (np.ones(4, np.float32), 2), "4 parameters.*2 dimensions"),
    ],
)
def test_a_cfuncs_arguments_are_checked(cpu, scale, refused, range, arguments, text):
    with refused(text):
        cpu.iterate(scale, range, *arguments)
