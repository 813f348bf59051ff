"""Arrays of other libraries, in both directions."""

import gc
import weakref

import numpy as np
import pytest

import ceria


class Tensor:
    """An array that offers nothing but DLPack."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device, self.requests = array, device, []

    def __dlpack_device__(self):
        return self.device

    def __dlpack__(self, **keywords):
        self.requests.append(keywords)
        return self.array.__dlpack__(**keywords | {"stream": None})


class OldTensor(Tensor):
    def __dlpack__(self, stream=None):
        return self.array.__dlpack__()


def on_host(buffer):
    return np.from_dlpack(buffer, device="cpu", copy=False)


@pytest.mark.parametrize("kind", [Tensor, OldTensor])
def test_a_tensor_on_the_host_is_shared_and_kept_alive(manager, kernels, on, kind):
    values = np.ones((2, 2), np.float32)
    manager.iterate(kernels.twice, 4, kind(values), on=on).wait()
    assert (values == 2).all()
    buffer, alive = manager.wrap(kind(values)), weakref.ref(values)
    del values
    gc.collect()
    assert (buffer.shape, buffer.read()[1, 1], alive() is not None) == ((2, 2), 2, True)
    del buffer
    assert alive() is None


def test_a_tensor_that_cannot_be_shared_is_refused(cpu, kernels, refused):
    frozen = np.ones(4, np.float32)
    frozen.flags.writeable = False
    for given, text in [
        (Tensor(np.ones(8, np.float32)[::2]), "strided"),
        (Tensor(frozen), "read-only"),
        (Tensor(np.ones(4, ">f4")), "cannot share its memory"),
        (Tensor(np.ones(4, np.float32), device=(10, 0)), "type 10"),
    ]:
        with refused(text):
            cpu.iterate(kernels.twice, 4, given)


def test_a_cuda_tensor_is_asked_to_order_the_default_stream(cpu):
    tensor = Tensor(np.ones(1), device=(2, 0))
    cpu.wrap(tensor)
    assert tensor.requests == [{"stream": 1, "max_version": (1, 0), "copy": False}]


def test_a_buffer_is_shared_on_the_host(manager, kernels, on):
    buffer = manager.allocate((2, 2), np.float32)
    shared = on_host(buffer)
    shared[0] = 1
    for expected in (2, 6):
        manager.iterate(kernels.twice, 4, buffer, on=on)
        manager.wait()
        assert shared.tolist() == [[expected] * 2, [0, 0]]
        shared[0] += 1
    manager.iterate(kernels.add, 4, buffer, 1, on=on)
    assert on_host(buffer[1]).tolist() == [1, 1]
    manager.wait()
    manager.iterate(kernels.twice, 2, shared[1], on=on).wait()
    assert shared.tolist() == [[8, 8], [2, 2]]
    del buffer
    manager.close()
    assert shared[0, 0] == 8


def test_what_is_exported(cpu):
    buffer = cpu.allocate(2, np.complex64)
    assert buffer.__dlpack_device__() == (1, 0)
    assert np.from_dlpack(buffer).dtype == np.complex64
    assert not np.shares_memory(np.from_dlpack(buffer, copy=True), np.from_dlpack(buffer))
    assert not np.from_dlpack(cpu.wrap(b"bytes")).flags.writeable
    with pytest.raises(BufferError, match="no type"):
        np.from_dlpack(cpu.allocate(1, "i4,f4"))
    with pytest.raises(BufferError, match="copied only to the host"):
        buffer.__dlpack__(dl_device=(2, 0))


def test_an_export_raises_the_failure_that_spoiled_it(cpu):
    buffer = cpu.allocate(1)
    cpu.spawn(lambda given: 1 / 0, buffer)
    with pytest.raises(ZeroDivisionError):
        np.from_dlpack(buffer)


class CuPy:
    def __init__(self):
        self.xp = pytest.importorskip("cupy")
        source = """extern "C" __global__ void spin() {
          for (const long long start = clock64(); clock64() - start < 200000000;) {}
        }"""
        self._spin = self.xp.RawKernel(source, "spin")

    def ones(self, count):
        return self.xp.ones(count, np.float32)

    def side_stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def keep_stream_busy(self):
        self._spin((1,), (1,), ())

    def address(self, array):
        return array.data.ptr


class Torch:
    def __init__(self):
        self.xp = pytest.importorskip("torch")

    def ones(self, count):
        return self.xp.ones(count, device="cuda")

    def side_stream(self):
        return self.xp.cuda.stream(self.xp.cuda.Stream())

    def keep_stream_busy(self):
        self.xp.cuda._sleep(200_000_000)

    def address(self, array):
        return array.data_ptr()


@pytest.fixture(params=[CuPy, Torch])
def library(request, cuda):
    library = request.param()
    # A first use loads code, which waits for the device and would hide a missing order.
    library.ones(4).__iadd__(1).tolist()
    library.keep_stream_busy()
    return library


@pytest.mark.gpu
def test_a_device_array_is_used_where_it_lies(cuda, kernels, library):
    values = library.ones(1 << 20)
    for _ in range(3):
        task = cuda.iterate(kernels.twice, 1 << 20, values, on="device")
    task.wait()
    assert float(values.min()) == float(values.max()) == 8
    assert (cuda.stats().bytes_uploaded, cuda.stats().bytes_downloaded) == (0, 0)


@pytest.mark.gpu
@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_task_follows_the_owners_stream(cuda, kernels, library, is_wrapped):
    with library.side_stream():
        values = library.ones(4)
        given = cuda.wrap(values) if is_wrapped else values
        for expected in (2, 6, 14):
            cuda.iterate(kernels.twice, 4, given, on="device")
            cuda.wait()
            assert values.tolist() == [expected] * 4
            library.keep_stream_busy()
            values += 1


@pytest.mark.gpu
def test_a_function_gets_a_device_array_on_the_host(cuda, kernels, library):
    values = library.ones(6).reshape(2, 3)
    cuda.iterate(kernels.twice, 6, values, on="device")
    cuda.spawn(lambda given: given[1].__iadd__(1), values).wait()
    assert values.tolist() == [[2] * 3, [3] * 3]
    cuda.iterate(kernels.twice, 3, values[1], on="cpu").wait()
    assert values.tolist() == [[2] * 3, [6] * 3]


@pytest.mark.gpu
def test_a_device_array_lives_as_long_as_its_task(cuda, kernels, library, gate):
    result = np.zeros(1000, np.float32)
    task = cuda.iterate(
        kernels.assign, 1000, library.ones(1000), result, on="device", wait_for=cuda.spawn(gate)
    )
    gc.collect()
    others = [library.ones(1000).__iadd__(1) for _ in range(8)]  # would take its memory
    assert float(others[-1][0]) == 2
    gate.open()
    task.wait()
    assert (result == 1).all()


@pytest.mark.gpu
def test_a_replay_sees_changes_to_a_device_array(cuda, kernels, library):
    with library.side_stream():
        values = library.ones(4)
        with cuda.record() as graph:
            cuda.iterate(kernels.twice, 4, values, on="device")
        for expected in (4, 20, 84):
            graph.replay(2).wait()
            assert values.tolist() == [expected] * 4
            library.keep_stream_busy()
            values += 1


@pytest.mark.gpu
def test_a_wrong_device_array_is_refused(cuda, kernels, library, refused):
    with refused("strided"):
        cuda.iterate(kernels.twice, 2, library.ones(4)[::2])
    with refused("gives a buffer of float"):
        cuda.iterate(kernels.number, 4, library.ones(4), 4)
    with ceria.TaskManager(devices="none") as other, refused("CUDA array.*CUDA device in use"):
        other.fill(library.ones(4), 0)


@pytest.mark.gpu
def test_an_allocated_buffer_is_shared_on_the_device(cuda, kernels, library):
    buffer = cuda.allocate((2, 2), np.float32)
    cuda.iterate(kernels.add, 4, buffer, 1, on="device")
    shared = library.xp.from_dlpack(buffer)
    assert shared.tolist() == [[1, 1], [1, 1]]
    assert library.address(library.xp.from_dlpack(buffer[1])) == library.address(shared) + 8
    library.keep_stream_busy()
    shared += 1
    cuda.iterate(kernels.twice, 4, buffer, on="device")
    cuda.wait()
    assert shared.tolist() == [[4, 4], [4, 4]]
    cuda.iterate(kernels.twice, 2, shared[1], on="device").wait()
    assert shared.tolist() == [[4, 4], [8, 8]]
    assert cuda.stats().bytes_downloaded == 0
    assert np.from_dlpack(buffer, device="cpu").tolist() == [[4, 4], [8, 8]]
    del buffer
    cuda.close()
    assert shared.tolist() == [[4, 4], [8, 8]]


@pytest.mark.gpu
def test_a_buffer_passes_from_one_library_to_the_other(cuda, kernels):
    cupy, torch = CuPy(), Torch()
    for owner, taker in ((cupy, torch), (torch, cupy)):
        values = owner.ones(4)
        buffer = cuda.wrap(values)
        cuda.iterate(kernels.twice, 4, buffer, on="cpu")
        with taker.side_stream():
            shared = taker.xp.from_dlpack(buffer)
            assert shared.tolist() == [2] * 4
        assert taker.address(shared) == owner.address(values)


def test_a_torch_tensor_on_the_host(cpu, kernels, refused):
    torch = pytest.importorskip("torch")
    values = torch.ones(4)
    cpu.iterate(kernels.twice, 4, values).wait()
    assert torch.from_dlpack(cpu.wrap(values)).tolist() == values.tolist() == [2] * 4
    with refused("no dtype"):
        cpu.wrap(values.bfloat16())
    with refused("gradient"):
        cpu.wrap(values.requires_grad_())
