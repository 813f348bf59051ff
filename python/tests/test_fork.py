"""Other processes."""

import re

import pytest
from conftest import manager_with


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_other_processes_make_their_own_managers(run_program, method):
    result = run_program(f"""
        import multiprocessing, threading

        def work(start):
            values = np.full(1000, start, np.float32)
            with ceria.TaskManager() as own:
                own.iterate(own.register_task(KERNELS, "twice"), 1000, values)
                own.spawn(lambda given: given.__iadd__(1), values)
            return int(values[-1])

        if __name__ == "__main__":
            opened = threading.Event()
            with ceria.TaskManager() as manager:
                work(0)
                manager.spawn(lambda given: opened.wait(), np.ones(4))
                with multiprocessing.get_context({method!r}).Pool(2) as pool:
                    print(pool.map(work, range(4)))
                opened.set()
    """)
    assert result.stdout == "[1, 3, 5, 7]\n"


def test_forking_while_workers_sleep(run_program):
    result = run_program("""
        import os, signal, time
        statuses = set()
        for round in range(100):
            with ceria.TaskManager(devices="none", cpu_workers=2 + round % 3):
                time.sleep(0.002)
                if os.fork() == 0:
                    signal.alarm(20)
                    for _ in range(3):
                        with ceria.TaskManager(devices="none", cpu_workers=3) as own:
                            time.sleep(0.001)
                            own.iterate(lambda block: None, 100)
                    os._exit(0)
                statuses.add(os.wait()[1])
        print(statuses)
    """)
    assert result.stdout == "{0}\n"


def test_a_forked_child_owns_its_arrays_but_not_the_manager(run_program):
    result = run_program("""
        import os, threading
        opened, values = threading.Event(), np.ones(4)
        with ceria.TaskManager(devices="none") as manager:
            buffer = manager.wrap(values)
            task = manager.spawn(lambda given: opened.wait(), buffer)
            if os.fork() == 0:
                for use in (manager.wait, task.wait, lambda: manager.spawn(id), buffer.release):
                    try:
                        use()
                    except ceria.Error as error:
                        print(error.code)
                values[0] = 2
            else:
                print(os.wait()[1])
                opened.set()
    """)
    assert result.stdout.split() == ["invalid_state"] * 4 + ["0"]


@pytest.mark.parametrize("api", ["opencl", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_forked_child_keeps_away_from_its_parents_drivers(run_program, api):
    manager_with(api).close()
    result = run_program(f"""
        import os
        with ceria.TaskManager(devices={api!r}) as manager:
            values = manager.allocate(4, np.float32)
            manager.iterate(manager.register_task(KERNELS, "twice"), 4, values, on="device").wait()
            if os.fork() == 0:
                print(ceria.TaskManager().devices())
                try:
                    ceria.TaskManager(devices={api!r})
                except ceria.Error as error:
                    print(error)
            else:
                print(os.wait()[1])
    """)
    assert re.fullmatch(r"\[\]\n.*forked.*spawn.*\n0\n", result.stdout)
