import shlex
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

import ceria

KERNELS = Path(__file__).with_name("kernels.cl")
ROOT = Path(__file__).parents[2]
# Three ranks of Open MPI, on this machine alone and on any number of cores.
MPIRUN = shlex.split(
    "mpirun --allow-run-as-root --oversubscribe --bind-to none --timeout 80 --mca pml ob1 "
    "--mca btl self,vader --mca oob_tcp_if_include lo --mca plm isolated -n 3"
)


class Kernels:
    """Registers each of kernels.cl when it is first named."""

    def __init__(self, manager):
        self._manager = manager

    def __getattr__(self, name):
        setattr(self, name, self._manager.register_task(KERNELS, name))
        return getattr(self, name)


class Gate:
    """A task's body that holds its arguments until the gate is opened."""

    def __init__(self):
        self.reached = threading.Event()
        self._opened = threading.Event()

    def __call__(self, *arguments):
        self.reached.set()
        assert self._opened.wait(60)

    def open(self):
        self._opened.set()


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CERIA_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


def manager_with(api):
    found = [device for device in ceria.devices() if device.api == api]
    if not found:
        pytest.skip(f"this machine has no {api} device")
    return ceria.TaskManager(devices=found[0].id, cpu_workers=2)


@pytest.fixture
def cpu():
    with ceria.TaskManager(devices="none", cpu_workers=2) as manager:
        yield manager


@pytest.fixture
def cuda():
    with manager_with("cuda") as manager:
        yield manager


@pytest.fixture(params=["workers", "opencl", pytest.param("cuda", marks=pytest.mark.gpu)])
def manager(request):
    """A manager for each kind of processor. `on` sends a task there."""
    if request.param == "workers":
        yield request.getfixturevalue("cpu")
    else:
        with manager_with(request.param) as manager:
            yield manager


@pytest.fixture
def on(manager):
    return "device" if manager.devices() else "cpu"


@pytest.fixture
def kernels(request):
    name = next(name for name in ("manager", "cuda", "cpu") if name in request.fixturenames)
    return Kernels(request.getfixturevalue(name))


@pytest.fixture
def gate(request):
    # After the manager, so that it opens before that waits.
    for name in {"manager", "cuda", "cpu"} & set(request.fixturenames):
        request.getfixturevalue(name)
    gate = Gate()
    yield gate
    gate.open()


@pytest.fixture
def refused():
    """`with refused(pattern):` expects a `ceria.Error` with that text and code."""

    def expect(pattern, code="invalid_argument"):
        return pytest.raises(ceria.Error, match=pattern, check=lambda error: error.code == code)

    return expect


@pytest.fixture
def run_program(tmp_path):
    """Runs Python source in a process of its own."""

    def run(source, *launcher, status=0):
        program = tmp_path / "program.py"
        heading = f"import numpy as np\nimport ceria\nKERNELS = {str(KERNELS)!r}\n"
        program.write_text(heading + textwrap.dedent(source))
        command = [*launcher, sys.executable, program]
        result = subprocess.run(command, capture_output=True, text=True, timeout=90, cwd=tmp_path)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
