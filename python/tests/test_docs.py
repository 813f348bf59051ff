"""The code of the manual, the examples, the benchmark and the stub."""

import ast
import importlib.util
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import MPIRUN, ROOT

import ceria

EXAMPLES = ROOT / "python" / "examples"


def blocks_of(page, language):
    text = (ROOT / page).read_text()
    for block in re.finditer(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        yield text.count("\n", 0, block.start(1)), block[1]


def python_blocks():
    for page in ("README.md", "docs/python.md"):
        for line, code in blocks_of(page, "python"):
            marks = [pytest.mark.gpu] if re.search("import (cupy|torch)", code) else []
            yield pytest.param(page, code, id=f"{page}:{line}", marks=marks)


def output_of(program, *options):
    command = [sys.executable, program, *map(str, options)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=110)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize(("page", "code"), list(python_blocks()))
def test_a_block_of_the_manual_runs(page, code, request, tmp_path, run_program):
    if request.node.get_closest_marker("gpu"):
        request.getfixturevalue("cuda")
    for library in re.findall(r"^(?:import|from) (cupy|torch|numba|mpi4py)", code, re.MULTILINE):
        if not importlib.util.find_spec(library):
            pytest.skip(f"there is no {library}")
    for _, kernels in blocks_of(page, "c"):
        (tmp_path / re.match(r"// (\S+)", kernels)[1]).write_text(kernels)
    launcher = MPIRUN if "mpi4py" in code else []
    assert "Traceback" not in run_program(code, *launcher).stderr


@pytest.mark.parametrize(
    "options", ["--devices none", pytest.param("--devices cuda --on device", marks=pytest.mark.gpu)]
)
def test_implicit_heat_gives_the_published_sum(options, request):
    if "cuda" in options:
        request.getfixturevalue("cuda")
    total = float(output_of(EXAMPLES / "implicit_heat.py", *options.split()))
    assert total == pytest.approx(106.27221178646569, rel=1e-9)


@pytest.mark.parametrize("library", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
def test_phases_agrees_with_plain_numpy(library, cpu, request):
    if library == "cupy":
        request.getfixturevalue("cuda")
        pytest.importorskip("cupy")
    u = np.empty((32, 32))
    cpu.iterate(cpu.register_task(EXAMPLES / "phases.cl", "mix_phases"), u.size, u).wait()
    waves = np.add.outer(*[np.fft.fftfreq(32, 1 / (2 * np.pi)) ** 2] * 2)
    for _ in range(20):
        u = np.fft.ifft2(np.fft.fft2(u) * np.exp(-waves / 2)).real
        u /= np.sqrt(u**2 + (1 - u**2) / np.e)
    printed = output_of(EXAMPLES / "phases.py", "--cells", 32, "--steps", 20, "--library", library)
    assert float(printed) == pytest.approx(abs(u).mean(), abs=1e-8)
    assert float(printed) > 0.5


def test_the_benchmark_runs_what_needs_no_gpu():
    pytest.importorskip("numba")
    printed = output_of(ROOT / "tools/bench/python/bench.py", "--quick", "cores", "import")
    assert len(re.findall(r"\d ms", printed)) >= 3


def test_the_stub_names_what_the_module_has():
    def names_in(node):
        named = [each.name for each in node.body if hasattr(each, "name")]
        return {name for name in named if not name.startswith("_")}

    def names_of(thing):
        return {name for name in vars(thing) if name[0] not in "_@"}

    stub = ast.parse(Path(ceria.__file__).with_name("_core.pyi").read_text())
    assert names_in(stub) | {"version"} == names_of(ceria._core)
    for node in stub.body:
        if isinstance(node, ast.ClassDef) and not node.bases:
            assert names_in(node) == names_of(getattr(ceria._core, node.name))


def test_all_that_is_public_has_a_docstring():
    public = [getattr(ceria, name) for name in ceria.__all__]
    classes = [each for each in public if isinstance(each, type)]
    members = [m for c in classes for name, m in vars(c).items() if not name.startswith("_")]
    described = [each for each in public + members if callable(each) or isinstance(each, property)]
    assert [each for each in described if not each.__doc__] == []
