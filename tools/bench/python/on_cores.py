"""Kernel files on the workers, beside Numba's parallel loops."""

from functools import partial
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from timing import ROOT, median_seconds, report, require

import ceria

Floats = NDArray[np.float32]


def stencil(a: Floats, b: Floats, out: Floats) -> None:
    n = a.shape[0]
    for y in numba.prange(1, n - 1):
        above, row, below, result = a[y - 1], a[y], a[y + 1], out[y]
        # From 0, so that Numba sees that no index is negative, and makes vector code.
        for x in range(n - 2):
            total = row[x + 1] + row[x] + row[x + 2] + above[x + 1] + below[x + 1]
            result[x + 1] = np.float32(0.2) * total


def maths(a: Floats, b: Floats, out: Floats) -> None:
    for i in numba.prange(a.size):
        base = b[i] + np.float32(1)
        out[i] = np.exp(a[i]) + np.log(base) + np.sin(a[i]) + base ** a[i]


def cores(quick: bool) -> None:
    """Each call is given bare arrays and is waited for, as Numba's is."""
    side, count, runs, rounds = (64, 1 << 12, 1, 1) if quick else (8192, 1 << 24, 9, 3)
    random, no_index = np.random.default_rng(1), np.zeros(1, np.uint32)
    with ceria.TaskManager(devices="none") as manager:

        def run(*task: Any) -> None:
            manager.iterate(*task).wait()

        for loop, shape in ((stencil, (side, side)), (maths, (count,))):
            a, b = random.random((2, *shape), np.float32)
            out = np.zeros(shape, np.float32)
            kernel = manager.register_task(ROOT / "tools/bench/portable/portable.cl", loop.__name__)
            run(kernel, shape, a, b, no_index, out, side)
            found = out.copy()
            contenders = [partial(run, kernel, shape, a, b, no_index, out, side)]
            # Only the first keeps to IEEE arithmetic, as the kernel does.
            for is_loose in (False, True):
                compiled = numba.njit(loop, parallel=True, fastmath=is_loose, error_model="numpy")
                out.fill(0)
                compiled(a, b, out)
                require(np.allclose(found, out, rtol=1e-4), loop.__name__)
                contenders.append(partial(compiled, a, b, out))
            # They take turns, so that the machine's drift affects all alike.
            turns = [[median_seconds(each, runs) for each in contenders] for _ in range(rounds)]
            ours, strict, loose = np.median(turns, axis=0)
            work = f"{loop.__name__} on {manager.cpu_workers()} workers"
            threads = f"{numba.get_num_threads()} threads of {numba.threading_layer()}"
            report(work, ours, f"Numba, {threads}", strict, at_most=1.1)
            report(work, ours, f"Numba with fastmath, {threads}", loose)
