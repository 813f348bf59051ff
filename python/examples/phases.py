"""Two phases separate by the Allen-Cahn equation. Prints the mean of |u|, which approaches 1.

Each step diffuses the field with CuPy's FFT, and lets it react in a kernel. The field never leaves
the GPU. With `--library numpy` the same code runs on the CPU.
"""

import argparse
import importlib
from pathlib import Path
from typing import Any

import numpy as np

import ceria

KERNELS = Path(__file__).with_name("phases.cl")
TIME_STEP = 0.5


def separate(manager: ceria.TaskManager, xp: Any, cells: int, steps: int) -> Any:
    """The field after `steps`, as an array of the library `xp`."""
    mix_phases, react = manager.register_tasks([(KERNELS, "mix_phases"), (KERNELS, "react")])
    start = manager.allocate((cells, cells), np.float64)
    manager.iterate(mix_phases, start.size, start)
    u = xp.from_dlpack(start)  # waits for the task, and shares the buffer's memory

    waves = xp.fft.fftfreq(cells)[:, None] ** 2 + xp.fft.rfftfreq(cells) ** 2
    damping = xp.exp(-((2 * np.pi) ** 2) * waves * TIME_STEP)
    for _ in range(steps):
        u[...] = xp.fft.irfft2(xp.fft.rfft2(u) * damping, u.shape)
        # The task starts after the work in CuPy's stream, and the wait gives the array back.
        manager.iterate(react, u.size, u, TIME_STEP).wait()
    return u


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=512, help="cells along each side")
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--library", choices=["cupy", "numpy"], default="cupy")
    options = parser.parse_args()
    if options.cells < 1 or options.steps < 0:
        parser.error("--cells must be at least 1, and --steps at least 0")
    try:
        xp = importlib.import_module(options.library)
    except ImportError as error:
        parser.error(f"{error}; install CuPy, or pass --library numpy")

    with ceria.TaskManager(devices="cuda" if options.library == "cupy" else "none") as manager:
        u = separate(manager, xp, options.cells, options.steps)
    print(f"{float(abs(u).mean()):.9f}")


if __name__ == "__main__":
    main()
