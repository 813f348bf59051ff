"""Calls that would give a wrong result in silence, and what their errors advise."""

import io
import re

import numpy as np
import pytest
from conftest import KERNELS, Gate, manager_with

import ceria


@pytest.fixture
def other():
    with ceria.TaskManager(devices="none", cpu_workers=2) as manager:
        yield manager


def replay_fill(manager, values):
    with manager.record() as graph:
        manager.fill(values, 1)
    graph.replay()


WRITES = [
    lambda manager, values: manager.spawn(id, values),
    lambda manager, values: manager.spawn(id, ceria.out(values[2:4])),
    lambda manager, values: manager.fill(values, 1),
    lambda manager, values: ceria.sort(manager, values),
    replay_fill,
]
READS = [
    lambda manager, values: manager.spawn(id, ceria.in_(values[7:])),
    lambda manager, values: manager.copy(values, np.zeros(8)),
    lambda manager, values: manager.wrap(values).read()[0],
]


@pytest.mark.parametrize("use", WRITES + READS)
def test_an_array_that_another_manager_writes_is_refused(other, cpu, gate, refused, use):
    values = np.zeros(8)
    cpu.spawn(gate, values)
    with refused("lent to another TaskManager.*wait", "invalid_state"):
        use(other, values)


@pytest.mark.parametrize("write", WRITES)
def test_managers_share_an_array_only_to_read_it(other, cpu, gate, refused, write):
    both = np.zeros(16)
    cpu.spawn(gate, ceria.in_(both[:8]))
    for read in READS:
        read(other, both[:8])
    other.fill(both[8:], 1).wait()
    with refused("lent to another TaskManager", "invalid_state"):
        write(other, both[:8])


def test_another_manager_hands_back_what_it_is_done_with(manager, kernels, on, other):
    values, seen = np.ones(4, np.float32), np.zeros(4, np.float32)
    buffer = manager.wrap(values)
    for expected in (2, 6):
        manager.iterate(kernels.twice, 4, buffer, on=on).wait()
        other.copy(values, seen).wait()
        assert (seen == expected).all()
        other.fill(values, 3).wait()


def test_a_task_may_give_its_argument_to_another_manager(other, cpu):
    values, gate = np.zeros(4), Gate()
    cpu.spawn(lambda own: (other.spawn(gate, own), other.fill(own, 1).wait()), values)
    assert gate.reached.wait(30)
    cpu.spawn(lambda own: own.__iadd__(1), values)
    gate.open()
    cpu.wait()
    assert (values == 2).all()


def test_a_copy_that_nobody_asked_for_is_read_only(cpu):
    buffer = cpu.allocate((2, 2))
    records = cpu.allocate(2, [("mass", "f4")])
    for copy, index in [
        (buffer.write()[0], 1),
        (np.asarray(buffer), 0),
        (np.asarray(buffer.write()), 0),
        (records.write()[0], "mass"),
    ]:
        with pytest.raises(ValueError, match="read-only"):
            copy[index] = 5
    with pytest.raises(TypeError, match=r"with buffer\.write"):
        buffer.write()[0] = 5
    assert np.array(buffer).flags.writeable


@pytest.mark.parametrize(
    "ask",
    [
        lambda count: count.read() == 0,
        lambda count: count.read() != 0,
        lambda count: count.read() == count.read(),
        lambda count: bool(count.read()),
        lambda count: count == 0,
    ],
)
def test_a_view_is_not_compared_as_an_object(cpu, ask):
    with pytest.raises(TypeError, match=r"read\(\)\["):
        ask(cpu.allocate(1))


def test_a_masked_array_is_refused(cpu, kernels, refused):
    masked = np.ma.array(np.float32([1, 2]), mask=[0, 1])
    for use in (
        lambda: cpu.iterate(kernels.twice, 2, masked),
        lambda: cpu.iterate(kernels.shift, 1, masked.data, ceria.value(masked)),
        lambda: cpu.wrap(masked),
    ):
        with refused(r"filled\(.*\.data"):
            use()


def test_rows_of_three_are_no_float3(manager, kernels, on, refused):
    source = "kernel void ones(global float3* v) { v[get_global_id(0)] = 1; }"
    ones = manager.register_source(source, "ones", api="opencl")
    narrow, wide = np.ones((4, 3), np.float32), np.zeros((4, 4), np.float32)
    with refused(r"shape \(n, 4\)"):
        manager.iterate(ones, 3, narrow, on=on)
    manager.iterate(ones, 4, wide, on=on)
    manager.iterate(kernels.twice, 12, narrow, on=on)
    manager.wait()
    assert (wide[:, :3] == 1).all()
    assert (narrow == 2).all()


def test_a_shape_is_no_range(cpu, kernels, refused):
    cells, cube = np.zeros((2, 3), np.int32), cpu.allocate((2, 3, 4))
    for body, shape, *given in [
        (kernels.number, cells.shape, cells, 3),
        (print, cube.shape, ceria.in_(cube)),
    ]:
        with refused(r"shape\[::-1\].*reshape\(-1\)"):
            cpu.iterate(body, shape, *given)
    for given in ([cells, np.zeros((3, 2))], [cells.reshape(-1)], [cpu.wrap(cells).reshape(-1)]):
        cpu.iterate(lambda *given: None, (2, 3), *given)
    cpu.iterate(lambda *given: None, (3, 3), np.zeros((3, 3)))


def test_a_loop_does_not_write_one_shared_element(cpu, refused):
    total = np.zeros(1)
    for given in (total, ceria.inout(total)):
        with refused(r"argument 1.*ceria\.reduce.*ceria\.in_"):
            cpu.iterate(print, 2, given)
    cpu.iterate(lambda *given: None, 1, total)
    cpu.iterate(lambda *given: None, 2, ceria.in_(total))


def test_a_lent_array_is_not_resized(cpu, gate):
    values = np.zeros(8)
    task = cpu.spawn(gate, values[2:])
    with pytest.raises(ValueError, match="cannot resize"):
        values.resize(9, refcheck=False)
    gate.open()
    task.wait()
    cpu.close()
    values.resize(9, refcheck=False)


@pytest.mark.parametrize("given", [KERNELS, b"kernel void f() {}", io.StringIO()])
def test_source_that_is_no_text(cpu, kernels, refused, given):
    with refused("register_task"):
        cpu.register_source(given, "f")
    with refused("path to add"):
        kernels.twice.add_source(given, "f")


@pytest.mark.parametrize("group", [(2,), None])
def test_a_group_size_after_the_range(cpu, kernels, refused, group):
    with refused("group_size="):
        cpu.iterate(kernels.twice, (4,), group, np.ones(4, np.float32))


def test_the_advice_for_a_strided_array_suits_numpy(cpu, refused):
    with refused(r"np\.ascontiguousarray.*copy that back") as error:
        cpu.fill(np.ones(8)[::2], 0)
    assert ".contiguous()" not in str(error.value)


def test_rows_as_the_values_of_a_sort(cpu, refused):
    keys, rows = np.int32([2, 1]), np.float32([[1, 2, 3], [4, 5, 6]])
    with refused(r'structured or void dtype.*view\("V12"\)'):
        ceria.sort_by_key(cpu, keys, rows)
    ceria.sort_by_key(cpu, keys, rows.view("V12")).wait()
    assert rows[0, 0] == 4


def test_a_forked_child_is_told_why_it_has_no_device(run_program):
    manager_with("opencl").close()
    result = run_program("""
        import os
        ceria.devices()
        if os.fork() == 0:
            own, values = ceria.TaskManager(), np.ones(4, np.float32)
            for on in ("device", "opencl:0"):
                try:
                    own.iterate(own.register_task(KERNELS, "twice"), 4, values, on=on)
                except ceria.Error as error:
                    print(error)
        else:
            os.wait()
    """)
    assert re.fullmatch(r"(.*forked.*spawn.*\n){2}", result.stdout)
    assert '"none"' not in result.stdout
