"""Messages between the ranks of mpi4py."""

import ast
import importlib.util
import shutil
import textwrap

import pytest
from conftest import MPIRUN

pytestmark = pytest.mark.skipif(
    not (importlib.util.find_spec("mpi4py") and shutil.which("mpirun")),
    reason="there is no mpi4py, or no mpirun",
)


@pytest.fixture
def run_ranks(run_program):
    """Runs source on three ranks, and returns the `result` of each."""

    def run(source):
        start = """
            import ceria.mpi, pytest
            from mpi4py import MPI
            manager = ceria.TaskManager(**ceria.mpi.share_node(MPI.COMM_WORLD, devices="none"))
            ranks = ceria.mpi.Communicator(manager, MPI.COMM_WORLD)
            rank, result = ranks.rank, None
        """
        end = """
            results = MPI.COMM_WORLD.gather(result)
            if rank == 0:
                print(results)
        """
        whole = "".join(map(textwrap.dedent, (start, source, end)))
        return ast.literal_eval(run_program(whole, *MPIRUN).stdout)

    return run


def test_messages_are_ordered_with_tasks(run_ranks):
    assert run_ranks("""
        values = np.full(2, rank + 1, np.float32)
        records = np.array([(rank, 0.5)], "i4,f8")
        with manager.record() as round:
            manager.iterate(manager.register_task(KERNELS, "twice"), 2, values)
            for tag, data in enumerate((values, records)):
                ranks.send(data, (rank + 1) % ranks.size, tag)
                ranks.receive(data, (rank - 1) % ranks.size, tag)
        round.replay(2).wait()
        greatest = np.int16([rank, -rank])
        ranks.all_reduce(greatest, ceria.maximum).wait()
        result = int(values[1]), records.tolist(), greatest.tolist()
    """) == [(8, [(1, 0.5)], [2, 0]), (12, [(2, 0.5)], [2, 0]), (4, [(0, 0.5)], [2, 0])]


def test_halos(run_ranks):
    assert run_ranks("""
        part = ranks.distribute(4, stride=2, halo=1)
        cells = manager.allocate(part.shape, np.complex64)
        manager.fill(part.own(cells), rank + 1)
        with manager, ranks:
            ranks.exchange_halos(cells, part)
        result = part.first, np.array(cells).real[:, 1].tolist()
    """) == [(0, [1, 1, 2]), (2, [1, 2, 3]), (3, [2, 3])]


def test_failures_reach_the_receiver(run_ranks):
    first, second, third = run_ranks("""
        values = manager.allocate(1)
        if rank == 0:
            manager.spawn(lambda given: {}["the key"], values)
            ranks.send(values, 1)
            ranks.send(np.zeros(1, np.int64), 2)
        else:
            ranks.receive(values, 0)
        with pytest.raises(Exception) as caught:
            manager.wait()
        result = repr(caught.value)
    """)
    assert first == "KeyError('the key')"
    assert "remote_failure" in second
    assert "KeyError" in second
    assert "invalid_argument" in third


def test_misuse_is_refused(run_ranks):
    texts = run_ranks("""
        result = []
        for misuse in (
            lambda: ranks.send(np.zeros(1), 3),
            lambda: ranks.receive(b"bytes", 0),
            lambda: ranks.all_reduce(np.zeros(1, np.complex64), "sum"),
            lambda: ceria.mpi.Communicator(manager, MPI.COMM_NULL),
            lambda: (manager.close(), ranks.send(np.zeros(1), 0)),
        ):
            with pytest.raises(ceria.Error) as caught:
                misuse()
            result.append(str(caught.value))
    """)[0]
    for text, part in zip(texts, ["3", "read-only", "float32", "intra", "closed"], strict=True):
        assert part in text
