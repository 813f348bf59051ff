"""Signals, threads and the collector."""

import gc
import signal
import sys
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from conftest import Gate

import ceria


@pytest.fixture
def unheard(monkeypatch):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", reports.append)
    return reports


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def interrupt(wait):
    """Returns how long `wait` took to notice Ctrl-C."""
    sent = []

    def send():
        sent.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, send).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            wait()
    finally:
        signal.signal(signal.SIGINT, previous)
    return time.monotonic() - sent[0]


@pytest.mark.parametrize(
    "wait",
    [
        lambda manager, task, buffer: task.wait(),
        lambda manager, task, buffer: manager.wait(),
        lambda manager, task, buffer: manager.close(),
        lambda manager, task, buffer: buffer.read()[0],
        lambda manager, task, buffer: buffer.write().__enter__(),
        lambda manager, task, buffer: buffer.release(),
    ],
)
def test_ctrl_c_ends_a_wait_and_the_manager_goes_on(cpu, gate, wait):
    values = np.zeros(1)
    held = [cpu.wrap(values)]
    task = cpu.spawn(gate, held[0])
    assert interrupt(lambda: wait(cpu, task, held[0])) < 0.2
    held.clear()
    gc.collect()
    assert not values.flags.writeable
    gate.open()
    cpu.fill(values, 3).wait()
    assert values[0] == 3


def test_ctrl_c_ends_a_submission_that_is_held_back():
    gate, count, submitted = Gate(), np.zeros(1), []

    def submit_many():
        for _ in range(1000):
            submitted.append(manager.spawn(lambda given: given.__iadd__(1), count))

    with ceria.TaskManager(devices="none", max_pending=8) as manager:
        manager.spawn(gate, count)
        delay = interrupt(submit_many)
        gate.open()
    assert delay < 0.2
    assert count[0] == len(submitted)


def test_unheard_failures_go_to_the_hook(unheard):
    def fail(text):
        raise ValueError(text)

    manager = ceria.TaskManager(devices="none")
    with pytest.raises(ValueError, match="heard"):
        manager.spawn(fail, "heard").wait()
    manager.spawn(fail, "first")
    manager.spawn(fail, "second")
    del manager
    gc.collect()
    assert eventually(lambda: len(unheard) == 2)
    assert [str(report.exc_value) for report in unheard] == ["first", "second"]
    traceback = unheard[0].exc_traceback
    while traceback.tb_next:
        traceback = traceback.tb_next
    assert traceback.tb_frame.f_code is fail.__code__


def test_a_failure_does_not_hide_the_blocks_own_exception(unheard):
    def run():
        with ceria.TaskManager(devices="none") as manager:
            manager.spawn(lambda: 1 / 0)
            raise KeyError

    with pytest.raises(KeyError):
        run()
    assert [report.exc_type for report in unheard] == [ZeroDivisionError]


def test_dropping_a_manager_finishes_its_work():
    values = np.zeros(1)
    ceria.TaskManager(devices="none").spawn(lambda v: (time.sleep(0.5), v.fill(1)), values)
    assert values[0] == 1
    assert values.flags.writeable


def test_ctrl_c_ends_the_wait_of_a_dropped_manager():
    values, gate = np.zeros(1), Gate()

    def drop():
        ceria.TaskManager(devices="none").spawn(gate, values)
        for _ in range(1000):
            time.sleep(0.001)

    delay = interrupt(drop)
    gate.open()
    assert delay < 0.2
    assert eventually(lambda: values.flags.writeable)


def test_a_manager_may_end_in_its_own_task():
    values, gate = np.zeros(1), Gate()
    manager = ceria.TaskManager(devices="none")
    manager.spawn(lambda own, given: (gate(), own.fill(given, 1)), manager, values)
    del manager
    gate.open()
    assert eventually(lambda: values.flags.writeable)
    assert values[0] == 1


def test_the_collector_does_not_wait_for_tasks():
    values, gate = np.zeros(1), Gate()
    cycle = [ceria.TaskManager(devices="none")]
    cycle.append(cycle)
    cycle[0].fill(values, 1)
    cycle[0].spawn(gate, values)
    del cycle
    with ThreadPoolExecutor() as pool:
        pool.submit(gc.collect).result(timeout=10)
    assert not values.flags.writeable
    gate.open()
    assert eventually(lambda: values.flags.writeable)


def test_cycles_through_graphs_kernels_and_exceptions_are_collected():
    class Simulation:
        def __init__(self):
            self.manager = ceria.TaskManager(devices="none")
            self.cells = self.manager.allocate(4)
            self.kernel = self.manager.register_task("step", self.step)
            with self.manager.record() as self.graph:
                self.manager.spawn(self.step, self.cells)
            self.task = self.graph.replay()
            with pytest.raises(ValueError, match="step"):
                self.task.wait()

        def step(self, cells):
            raise ValueError("step")

    simulation = weakref.ref(Simulation())
    assert eventually(lambda: (gc.collect(), simulation() is None)[1])


def test_failures_that_were_heard_do_not_pile_up(cpu):
    def attempt():
        values = np.ones(4)
        task = cpu.spawn(lambda *given: 1 / 0, values, cpu.allocate(4))
        try:
            task.wait()
        except ZeroDivisionError:
            return weakref.ref(values)

    alive = [attempt() for _ in range(500)]
    assert sum(reference() is not None for reference in alive) < 10


def test_threads_share_a_manager(manager, kernels, on):
    twice = kernels.twice

    def work(seed):
        values = np.zeros(64, np.float32)
        for round in range(150):
            values[:] = seed + round
            manager.iterate(twice, 64, values, on=on)
            task = manager.spawn(lambda given: given.__iadd__(1), values)
            if round % 3 == 0:
                manager.iterate(twice, 64, values, on=on)
                manager.wait()
                values /= 2
            else:
                task.wait()
            assert (values == 2 * (seed + round) + 1).all()

    with ThreadPoolExecutor(4) as pool:
        assert len(list(pool.map(work, range(4)))) == 4


def test_closing_while_threads_submit():
    def work(values):
        count = 0
        try:
            while True:
                manager.spawn(lambda given: given.__iadd__(1), values)
                count += 1
        except ceria.Error as error:
            return count, error.code

    arrays = [np.zeros(1) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        with ceria.TaskManager(devices="none", max_pending=100) as manager:
            results = pool.map(work, arrays)
            time.sleep(0.2)
        assert list(results) == [(values[0], "invalid_state") for values in arrays]
    assert all(values.flags.writeable for values in arrays)


def test_a_hand_back_does_not_hold_up_a_task_that_waits_for_its_child(run_program):
    run_program("""
        import faulthandler, threading, time
        faulthandler.dump_traceback_later(30, exit=True)
        manager = ceria.TaskManager(devices="none", cpu_workers=2)
        buffer = manager.allocate(16)
        shared = np.from_dlpack(buffer)
        end = time.monotonic() + 3

        def submit():
            while time.monotonic() < end:
                manager.spawn(lambda own: manager.spawn(id, own).wait(), buffer).wait()

        thread = threading.Thread(target=submit)
        thread.start()
        while time.monotonic() < end:
            buffer.release()
        thread.join()
    """)


@pytest.mark.parametrize("block", ["manager.record()", "buffer.write()"])
def test_ctrl_c_leaves_no_block_open(run_program, block):
    run_program(f"""
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        manager = ceria.TaskManager(devices="none")
        buffer = manager.allocate(1)
        for round in range(1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, 1e-4 + round * 1e-7)
                while True:
                    kept = {block}
                    with kept:
                        pass
            except KeyboardInterrupt:
                manager.fill(buffer, round)
                manager.wait()
                assert buffer.read()[0] == round
    """)


def test_a_graph_that_is_dropped_ends_its_recording(cpu):
    cpu.record().__enter__()
    ran = []
    cpu.spawn(ran.append, 1)
    cpu.wait()
    assert ran == [1]


def test_any_handlers_exception_ends_the_wait_of_a_dropped_manager(run_program):
    result = run_program(
        """
        import signal, sys, threading, time
        signal.signal(signal.SIGALRM, lambda *given: sys.exit(3))
        values, opened = np.ones(4), threading.Event()
        manager = ceria.TaskManager(devices="none")
        manager.spawn(lambda given: opened.wait(), values)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            del manager
            for _ in range(500):
                time.sleep(0.01)
        finally:
            opened.set()
            for _ in range(500):
                time.sleep(0 if values.flags.writeable else 0.01)
            print(values.flags.writeable)
        """,
        status=3,
    )
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_an_array_may_have_the_last_reference_to_its_manager(run_program):
    result = run_program("""
        import faulthandler
        faulthandler.dump_traceback_later(20, exit=True)

        class Field(np.ndarray):
            pass

        field = np.ones(4).view(Field)
        field.manager = ceria.TaskManager(devices="none")
        field.manager.fill(field, 2)
        del field
    """)
    assert result.stderr == ""


def test_the_collector_does_not_wait_for_other_ranks():
    class Communicator:
        close = Gate()

    cycle = [ceria.TaskManager(devices="none")]
    cycle.append(cycle)
    session = cycle[0]._session
    session.communicators.append(Communicator())
    del cycle
    with ThreadPoolExecutor() as pool:
        try:
            pool.submit(gc.collect).result(timeout=10)
        finally:
            Communicator.close.open()
    assert eventually(lambda: session.is_closed)
