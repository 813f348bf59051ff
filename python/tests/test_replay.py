"""Recording, `Param`, and the values and loops that tasks decide."""

import gc
import threading
import weakref

import numpy as np
import pytest

import ceria


def test_a_replay_reads_its_params_and_lends_its_arrays_again(manager, kernels, on):
    values, term = np.zeros(4, np.float32), ceria.Param(1.0)
    with manager.record() as graph:
        manager.iterate(kernels.add, 4, values, term, on=on)
    assert (values == 0).all()
    values[0] = 100
    graph.replay(3).wait()
    values[1] = 200
    term.set(10)
    graph.replay(2).wait()
    assert values.tolist() == [123, 220, 23, 23]
    assert graph.size == 1
    assert 'label="add"' in graph.to_dot()


def test_a_replay_locks_its_arrays_however_many(cpu, gate):
    arrays = [np.zeros(1) for _ in range(100)]
    other = cpu.allocate(1)
    with cpu.record() as graph:
        cpu.spawn(gate, ceria.inout(arrays))
    replay = graph.replay()
    assert other.read()[0] == 0  # which hands back all that is idle
    assert not any(array.flags.writeable for array in arrays)
    gate.open()
    replay.wait()
    assert all(array.flags.writeable for array in arrays)


def test_a_graph_keeps_its_arrays_and_its_manager():
    def make():
        manager = ceria.TaskManager(devices="none")
        total, terms = manager.allocate(1), np.full(1 << 18, 2.0)
        with manager.record() as graph:
            manager.spawn(lambda all, some: all.__iadd__(some[-1]), total, ceria.in_(terms))
        return graph, total, weakref.ref(terms)

    graph, total, terms = make()
    gc.collect()
    graph.replay(2)
    del graph
    assert total.read()[0] == 4
    assert terms() is None


def test_loops_that_tasks_decide(manager, kernels, on):
    values, left = np.zeros(4, np.float32), np.int32([3])
    term = manager.allocate(1, np.float32)
    manager.fill(term, 5)
    with manager.record() as round:
        manager.iterate(kernels.add, ceria.up_to(4, left), values, ceria.value_of(term), on=on)
        manager.spawn(kernels.count_down, left, on=on)
    with manager.record() as whole:
        round.replay_while(left, 100)
    whole.replay().wait()
    assert (values.tolist(), left[0]) == ([15, 10, 5, 0], 0)
    left[0] = 4
    round.replay_while(left, most=1).wait()
    assert (values.tolist(), left[0]) == ([20, 15, 10, 5], 3)


def test_a_function_gets_late_values_as_numbers(cpu):
    seen, factor, count = [], ceria.Param(2, np.int16), np.uint8([3])
    with cpu.record() as graph:
        cpu.spawn(lambda *values: seen.append(values), factor, ceria.value_of(count))
    factor.set(7)
    graph.replay().wait()
    assert seen == [(7, 3)]
    assert repr(factor) == "ceria.Param(7, dtype=int16)"


def test_a_param_keeps_its_dtype(refused):
    with refused("int64 cannot hold 0.5"):
        ceria.Param(0).set(0.5)
    with refused("dtype object"):
        ceria.Param(object())


def test_a_count_and_a_flag_are_integers(cpu, kernels, refused):
    with refused("count of up_to.*float64"):
        cpu.iterate(kernels.twice, ceria.up_to(4, np.ones(1)), np.ones(4, np.float32))
    with cpu.record() as graph:
        pass
    with refused("flag of replay_while.*float64"):
        graph.replay_while(np.ones(1), 1)
    with refused("rounds"):
        graph.replay(-1)


def test_a_block_that_raises_records_nothing(cpu, refused):
    values = np.zeros(1)
    graph = cpu.record()

    def wait_inside():
        with graph:
            cpu.fill(values, 1)
            cpu.wait()

    with refused("record", "deadlock"):
        wait_inside()
    with refused("no tasks", "invalid_state"):
        graph.replay()
    cpu.fill(values, 2).wait()
    assert values[0] == 2


def test_a_recording_is_one_threads(cpu, refused):
    values = np.zeros(1)
    with cpu.record() as graph:
        thread = threading.Thread(target=lambda: cpu.fill(values, 1).wait())
        thread.start()
        thread.join()
        with refused("inside record", "invalid_state"), cpu.record():
            pass
    assert (graph.size, values[0]) == (0, 1)


def test_a_task_that_leaves_a_recording_open_spoils_no_worker(cpu):
    values = np.zeros(1)
    for _ in range(4):
        cpu.spawn(lambda: cpu.record().__enter__()).wait()
    cpu.spawn(lambda: cpu.fill(values, 1).wait()).wait()
    assert values[0] == 1


def test_a_failure_ends_the_replay(cpu):
    left = np.int32([3])

    def step(count):
        count -= 1
        1 / int(count[0])

    with cpu.record() as graph:
        cpu.spawn(step, left)
    with pytest.raises(ZeroDivisionError):
        graph.replay(10).wait()
    assert left[0] == 0
