"""What importing and installing give."""

import subprocess
import sysconfig
from pathlib import Path

from conftest import KERNELS


def test_importing_opens_no_driver_and_starts_no_thread(run_program):
    result = run_program("""
        import pathlib
        print(pathlib.Path("/proc/self/maps").read_text())
        print(*(path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")))
    """)
    assert "libceria" in result.stdout
    for name in ("libcuda", "libnvidia", "libpocl", "libLLVM", "libmpi", "\nceria", " ceria"):
        assert name not in result.stdout


def test_the_command_is_installed(tmp_path):
    command = [Path(sysconfig.get_path("scripts"), "ceria"), "check", KERNELS]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=90)
    assert result.returncode == 0, result.stderr
    assert "saxpy" in result.stdout
