"""Kernel files, their arguments and their options."""

import json

import numpy as np
import pytest
from conftest import KERNELS

import ceria

SET = "kernel void set(global double* v) { v[get_global_id(0)] = VALUE; }"
PARTICLE = [("kind", "u1"), ("mass", "f4"), ("count", "i4")]


def test_a_file_runs_on_an_array(manager, kernels, on):
    values = np.arange(1000, dtype=np.float32)
    manager.iterate(kernels.twice, values.size, values, on=on).wait()
    assert (values == 2 * np.arange(1000)).all()
    stats = manager.stats()
    assert (stats.device_tasks, len(stats.devices)) == ((1, 1) if on == "device" else (0, 0))


def test_the_first_dimension_is_fastest(manager, kernels, on):
    cells = np.zeros((3, 5), np.int32)
    manager.iterate(kernels.number, (5, 3), cells, 5, on=on).wait()
    assert (cells == np.add.outer(100 * np.arange(3), np.arange(5))).all()


def test_each_mode(manager, kernels, on):
    x, y, z = (np.full(8, value, np.float32) for value in (1, 2, 3))
    manager.iterate(kernels.saxpy, 8, 4, ceria.in_(x), ceria.inout(y), on=on)
    manager.iterate(kernels.assign, 4, ceria.in_(y), ceria.out(z), on=on)
    manager.iterate(kernels.assign, 8, ceria.in_(z), ceria.discard(x), on=on)
    manager.wait()
    assert x.tolist() == [6] * 4 + [3] * 4


def test_a_list_fills_consecutive_parameters(manager, kernels, on):
    x, y = np.ones(4, np.float32), np.zeros(4, np.float32)
    manager.iterate(kernels.assign, 4, ceria.inout([x, y]), on=on).wait()
    assert (y == 1).all()


def test_a_reduction_adds_to_the_old_value(manager, kernels, on):
    total = np.array([5], np.float32)
    values = np.ones(5000, np.float32)
    manager.iterate(kernels.total, 5000, values, ceria.reduce(total, ceria.sum), on=on).wait()
    assert total[0] == 5005


def test_pieces_get_their_halos(manager, kernels, on):
    source = np.arange(1 << 20, dtype=np.float32)
    result = np.empty_like(source)
    manager.iterate(
        kernels.blur,
        source.size,
        ceria.split(ceria.in_(source), halo=1),
        ceria.split(ceria.discard(result)),
        ceria.piece_size,
        ceria.piece_halo_front,
        ceria.piece_halo_back,
        on=on,
    ).wait()
    assert (result[1:-1] == 3 * source[1:-1]).all()


def test_local_memory_and_a_group_size(manager, kernels, on):
    values = np.arange(8, dtype=np.float32)
    room = ceria.local(np.float32, 4)
    manager.iterate(kernels.reverse_groups, 8, values, room, group_size=4, on=on).wait()
    assert values.tolist() == [3, 2, 1, 0, 7, 6, 5, 4]


def test_a_structured_dtype_is_a_struct(manager, kernels, on):
    dtype = np.dtype(PARTICLE, align=True)
    particles = np.array([(1, 0.5, 7), (2, 1.5, 8)], dtype)
    by = np.array((0, 10, 100), dtype)
    manager.iterate(kernels.grow, 2, particles, by[()], on=on)
    manager.iterate(kernels.grow, 1, particles, ceria.value(by), on=on).wait()
    assert particles.tolist() == [(1, 20.5, 207), (2, 21.5, 108)]


def test_a_packed_dtype_is_not_the_struct(cpu, kernels, refused):
    packed = np.zeros(2, PARTICLE)
    with refused("12 bytes.*struct of 9 bytes.*align=True"):
        cpu.iterate(kernels.grow, 2, packed, packed[0])


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ([("kind", "u1"), ("count", "i4"), ("mass", "f4")], "mass .float at byte 4.*count .int32"),
        ([("kind", "u1"), ("m", "f4"), ("n", "f4")], "count .int32 at byte 8.*n .float"),
        ([("kind", "u1"), ("both", "f4", 2)], "count .int32 at byte 8.*both .float at byte 4"),
        ([("kind", "u1"), ("in", [("a", "i4"), ("b", "i4")])], "mass .*in.a .int32"),
        ([("kind", "u1"), ("count", "f4"), ("n", "i4")], "count .int32 at byte 8.*at byte 4"),
    ],
)
def test_a_dtype_of_the_right_size_has_its_fields_checked(
    manager, kernels, on, refused, fields, text
):
    right, wrong = (np.zeros(2, np.dtype(each, align=True)) for each in (PARTICLE, fields))
    for arguments in ((wrong, right[0]), (right, wrong[0])):
        with refused(text):
            manager.iterate(kernels.grow, 2, *arguments, on=on)


def test_fields_may_have_other_names_and_fill_the_padding(cpu, kernels):
    particles = np.zeros(2, [("k", "u1"), ("padding", "u1", 3), ("m", "f4"), ("n", "i4")])
    cpu.iterate(kernels.grow, 2, particles, np.array((0, 0, 1.5, 2), particles.dtype)[()]).wait()
    assert particles["n"].tolist() == [2, 2]


def test_a_kernel_tells_its_largest_group(cpu):
    kernel = cpu.register_source("__global__ void __launch_bounds__(96) k() {}", "k")
    assert kernel.max_group_size() == kernel.max_group_size("cpu") == 96


def test_a_symbol_fills_a_table(cpu, refused):
    text = "__constant__ float w[2]; __global__ void k(float* v) { *v = w[0] - w[1]; }"
    kernel, result = cpu.register_source(text, "k"), np.zeros(1, np.float32)
    table = ceria.symbol("w", ceria.in_(np.float32([5, 3])))
    cpu.spawn(kernel, result, table).wait()
    assert result[0] == 2
    with refused("comes after"):
        cpu.spawn(kernel, table, result)
    with refused("for a kernel"):
        cpu.spawn(print, table)
    with refused(r"in_\(\), out"):
        ceria.symbol("w", result)
    with pytest.raises(ceria.Error, match=r"ceria\.symbol"):
        cpu.spawn(kernel, result)


def test_vectors(manager, kernels, on):
    pairs, numbers = np.zeros((2, 2), np.float32), np.zeros(2, np.complex64)
    manager.iterate(kernels.shift, 2, pairs, ceria.value(np.float32([1, 2])), on=on)
    manager.iterate(kernels.shift, 2, numbers, np.complex64(3 + 4j), on=on)
    manager.wait()
    assert pairs.tolist() == [[1, 2], [1, 2]]
    assert numbers.tolist() == [3 + 4j, 3 + 4j]


@pytest.mark.parametrize("small", [-5, -5.0, np.int64(-5), np.float16(-5)])
def test_a_number_is_converted_if_it_keeps_its_value(cpu, kernels, small):
    stored = np.zeros(2, np.int64)
    cpu.spawn(kernels.store, stored, small, 2**64 - 1).wait()
    assert stored.tolist() == [-5, 2**63 - 1]


@pytest.mark.parametrize(
    ("small", "text"),
    [
        (300, "small.*cannot hold 300"),
        (1.5, "cannot hold 1.5"),
        (2**64, "argument 2.*more than 64 bits"),
        ("1", "argument 2: a kernel takes no str"),
        ([1], "a kernel takes no list"),
        (None, "a kernel takes no NoneType"),
        (np.zeros(1, np.int8), "ceria.value"),
        (ceria.lazy_in(np.zeros(1)), "for a Python function"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(cpu, kernels, refused, small, text):
    stored = np.zeros(2, np.int64)
    with refused(text):
        cpu.spawn(kernels.store, stored, small, 0)
    assert stored.flags.writeable


@pytest.mark.parametrize(
    ("keywords", "text"),
    [
        ({"range": -1}, "the range must be from 0"),
        ({"range": 2.0}, "the range must be an integer, not a float"),
        ({"range": None}, "the range must be an integer"),
        ({"range": ...}, "the range must be an integer"),
        ({"range": np.ones(4)}, "the range must be an integer, not a numpy.ndarray"),
        ({"range": (1, 1, 1, 1)}, "1 to 3 dimensions"),
        ({"on": "gpu"}, "on takes.*not 'gpu'"),
        ({"on": 0}, "on takes"),
        ({"group_size": 0}, "group size"),
        ({"name": 1}, "name must be a string"),
        ({"priority": 2**40}, "priority"),
        ({"wait_for": [1]}, "wait_for takes a Task"),
    ],
)
def test_a_bad_range_or_option_is_named(cpu, kernels, refused, keywords, text):
    with refused(text):
        cpu.iterate(kernels.twice, keywords.pop("range", 4), np.ones(4, np.float32), **keywords)


def test_an_access_out_of_bounds_names_its_line(cpu, kernels, refused):
    values = np.ones(4, np.float32)
    with refused(r"kernels.cl:3: twice .*v\[4\]", "out_of_bounds"):
        cpu.iterate(kernels.twice, 5, values)
    task = cpu.iterate(kernels.gather, 1, values, np.int32([9]), np.zeros(1, np.float32))
    with refused(r"from\[9\]", "out_of_bounds"):
        task.wait()


@pytest.mark.parametrize(
    "value", [3, -3, 0.1, np.float32(0.1), np.uint8(200), True, 2**63, float("inf")]
)
def test_a_define_keeps_its_value(cpu, value):
    result = np.zeros(1)
    cpu.spawn(cpu.register_source(SET, "set", defines={"VALUE": value}), result).wait()
    assert result[0] == float(value)


def test_needs_and_with(cpu, refused):
    kernel = cpu.register_source(SET, "set", needs="VALUE")
    result = np.zeros(1)
    with refused("VALUE"):
        cpu.spawn(kernel, result)
    cpu.spawn(kernel.with_({"VALUE": "2 + 5"}), result).wait()
    assert result[0] == 7


def test_headers_flags_and_reload(cpu, tmp_path):
    (tmp_path / "headers").mkdir()
    header = tmp_path / "headers" / "value.h"
    header.write_text("#define VALUE (BASE + 1)")
    (tmp_path / "set.cl").write_text(f"#include <value.h>\n{SET}")
    kernel = cpu.register_task(
        tmp_path / "set.cl", "set", include_dirs=header.parent, options=["-DBASE=10"]
    )
    results = np.zeros((2, 1))
    cpu.spawn(kernel, results[0])
    header.write_text("#define VALUE (BASE + 2)")
    kernel.reload()
    cpu.spawn(kernel, results[1]).wait()
    cpu.wait()
    assert results.tolist() == [[11], [12]]


def test_cuda_source_runs_on_the_workers(cpu):
    source = "__global__ void mark(int* v, int n) { if (threadIdx.x < n) v[threadIdx.x] = 1; }"
    marks = np.zeros(4, np.int32)
    cpu.iterate(cpu.register_source(source, "mark", api="cuda"), 3, marks, 3).wait()
    assert marks.tolist() == [1, 1, 1, 0]


def test_several_are_registered_and_found(cpu, refused):
    kernels = cpu.register_tasks([(KERNELS, "twice"), (KERNELS, "add", {"unchecked": True})])
    assert [kernel.name for kernel in kernels] == ["twice", "add"]
    assert repr(cpu.find_task("add")) == "<ceria.Kernel add>"
    with refused("thrice", "not_found"):
        cpu.find_task("thrice")


def test_registration_says_what_is_wrong(cpu, refused):
    with refused("absent.cl", "not_found"):
        cpu.register_task("absent.cl", "twice")
    with refused("VALUE", "compile_failed"):
        cpu.register_source(SET, "set")
    with refused("cannot define VALUE"):
        cpu.register_source(SET, "set", defines={"VALUE": [1]})
    with pytest.raises(TypeError, match="'define'"):
        cpu.register_source(SET, "set", define={})


def test_a_task_goes_to_the_device_that_it_names(manager, kernels, refused):
    values = np.ones(4, np.float32)
    for device in manager.devices():
        manager.iterate(kernels.twice, 4, values, on=device)
        manager.iterate(kernels.twice, 4, values, on=device.id).wait()
        assert manager.stats().devices[0].device_tasks == 2
        assert manager.device_memory(device) > 0
    with refused("cuda:99", "not_found"):
        manager.iterate(kernels.twice, 4, values, on="cuda:99")


def test_a_bad_setting_is_named(refused):
    with refused("cpu_workers", "invalid_config"):
        ceria.TaskManager(cpu_workers=0)
    with refused("device_memory is a number of bytes.*'1G'", "invalid_config"):
        ceria.TaskManager(device_memory="1G")


def test_the_trace_is_written_at_the_end_of_the_block(tmp_path):
    def pause():
        pass

    with ceria.TaskManager(devices="none", trace=tmp_path / "run.json") as manager:
        manager.spawn(pause)
        manager.spawn(pause, name="second")
    names = {
        event["name"] for event in json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    }
    assert {"pause", "second"} <= names
    assert manager.stats().cpu_tasks == 2
