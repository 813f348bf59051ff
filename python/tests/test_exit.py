"""The end of the program."""

import signal

import pytest
from conftest import manager_with


@pytest.mark.parametrize("task", ["lambda given: time.sleep(0.05), Slow()", "Slow"])
def test_a_worker_may_be_in_a_finalizer_at_exit(run_program, task):
    run_program(
        f"""
        import sys, time

        class Slow:
            def __del__(self, sleep=time.sleep):
                while True:
                    sleep(0.001)

        scope = {{"sleep": time.sleep}}
        exec("class SlowToEnd: __del__ = lambda self, sleep=sleep: sleep(0.1)", scope)
        sys.modules["slow"] = scope["SlowToEnd"]()
        manager = ceria.TaskManager(devices="none")
        manager.spawn({task})
        time.sleep(0.3)
        raise KeyboardInterrupt
        """,
        status=-signal.SIGINT,
    )


@pytest.mark.parametrize("devices", ["none", "opencl"])
@pytest.mark.parametrize("last", ["time.sleep(60)", "pass"], ids=["in_the_block", "at_its_end"])
@pytest.mark.parametrize("then", ["pass", "del manager, graph"], ids=["kept", "dropped"])
def test_work_that_ctrl_c_has_abandoned_does_not_hold_up_the_exit(run_program, devices, last, then):
    if devices != "none":
        manager_with(devices).close()
    run_program(
        f"""
        import faulthandler, signal, sys, time
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        faulthandler.dump_traceback_later(20, exit=True)
        try:
            with ceria.TaskManager(devices={devices!r}) as manager:
                twice, on = manager.register_task(KERNELS, "twice"), manager.devices() or ["cpu"]
                with manager.record() as graph:
                    manager.iterate(twice, 4, np.ones(4, np.float32), on=on[0])
                graph.replay(10**11)
                signal.setitimer(signal.ITIMER_REAL, 0.3)
                {last}
        except KeyboardInterrupt:
            {then}
        sys.exit(130)
        """,
        status=130,
    )


def test_work_that_is_submitted_after_ctrl_c_is_finished(run_program):
    result = run_program("""
        import contextlib, time
        with contextlib.suppress(KeyboardInterrupt), ceria.TaskManager(devices="none") as manager:
            raise KeyboardInterrupt
        manager.spawn(lambda: (time.sleep(0.3), print("ran")))
    """)
    assert result.stdout == "ran\n"


def test_pending_work_ends_before_the_program(run_program):
    result = run_program("""
        import time
        manager = ceria.TaskManager()
        values = np.ones(4, np.float32)
        manager.spawn(lambda given: time.sleep(0.3), values)
        manager.iterate(manager.register_task(KERNELS, "twice"), 4, values)
        manager.spawn(print, values)
        manager.spawn(lambda: {}["the key"])
        view = manager.allocate(1).write()
        view.__enter__()
        manager.record().__enter__()
    """)
    assert result.stdout == "[2. 2. 2. 2.]\n"
    assert "KeyError: 'the key'" in result.stderr


def test_ctrl_c_ends_the_program_without_its_pending_work(run_program):
    result = run_program(
        """
        import os, signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with ceria.TaskManager(devices="none") as manager:
            for _ in range(100_000):
                manager.spawn(time.sleep, 0.01)
                if _ == 20_000:
                    os.kill(os.getpid(), signal.SIGINT)
        """,
        status=-signal.SIGINT,
    )
    assert result.stderr.endswith("KeyboardInterrupt\n")


def test_ctrl_c_ends_the_wait_at_exit(run_program):
    result = run_program("""
        import os, signal, time
        signal.signal(signal.SIGINT, signal.default_int_handler)
        manager = ceria.TaskManager(devices="none")
        manager.spawn(lambda: (time.sleep(0.5), os.kill(os.getpid(), signal.SIGINT)))
        for _ in range(20_000):
            manager.spawn(time.sleep, 0.02)
    """)
    assert "KeyboardInterrupt" in result.stderr


def test_daemon_threads_may_be_at_work_at_exit(run_program):
    result = run_program("""
        import contextlib, threading, time

        def work(shared):
            while True:
                with contextlib.suppress(ceria.Error):
                    manager = shared or ceria.TaskManager(devices="none")
                    manager.spawn(lambda given: time.sleep(0.001), np.ones(4)).wait()

        for shared in (None, ceria.TaskManager(devices="none")):
            threading.Thread(target=work, args=[shared], daemon=True).start()
        time.sleep(0.3)
    """)
    assert result.stderr == ""


def test_daemon_threads_may_be_raising_errors_at_exit(run_program):
    program = """
        import contextlib, sys, threading, time
        sys.setswitchinterval(1e-6)
        manager = ceria.TaskManager(devices="none")
        manager.close()

        def work():
            while True:
                with contextlib.suppress(ceria.Error):
                    manager.spawn(print)

        class SlowToEnd:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)

        sys.modules["slow"] = SlowToEnd()
        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)
    """
    assert [run_program(program).stderr for _ in range(5)] == [""] * 5
