"""Conducts heat by implicit steps, and prints the sum of u x density x area.

This is examples/implicit_heat in Python, on the same kernel file.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import ceria
from ceria import reduce, value_of

KERNELS = Path(__file__).resolve().parents[2] / "examples/implicit_heat/implicit_heat.cl"
SIDE = 10
TIME_STEP = 0.004
STEPS = 10


class Conduction:
    """The problem on `cells` x `cells` cells. The graph `whole` leads from the start to `total`."""

    def __init__(self, manager: ceria.TaskManager, cells: int, on: str) -> None:
        def loop(name: str, extent: int | tuple[int, int], *arguments: object) -> None:
            manager.iterate(manager.register_task(KERNELS, name), extent, *arguments, on=on)

        def once(name: str, *arguments: object) -> None:
            manager.spawn(manager.register_task(KERNELS, name), *arguments, on=on)

        grid, size = (cells, cells), cells * cells
        area = SIDE / cells * SIDE / cells
        density, left, lower, u, r, p, w = (
            manager.allocate(grid, np.float64, usage="scratch") for _ in range(7)
        )
        rr, next_rr, pw, goal, self.total = (manager.allocate(1, np.float64) for _ in range(5))
        self.iterations = manager.allocate(1, np.uint64)
        self.going = manager.allocate(1, np.int32)  # not 0 if a step has run out of iterations

        with manager.record() as iteration:
            loop("multiply", grid, cells, left, lower, p, w, reduce(pw, "sum"))
            loop("advance", size, value_of(rr), value_of(pw), p, w, u, r, reduce(next_rr, "sum"))
            loop("turn", size, value_of(rr), value_of(next_rr), r, p)
            once("judge", value_of(goal), rr, next_rr, pw, self.going, self.iterations)

        with manager.record() as step:
            manager.fill(rr, 0)
            loop("begin_step", grid, cells, left, lower, u, r, p, reduce(rr, "sum"))
            once("set_goal", rr, goal, self.going)
            iteration.replay_while(self.going, 100 * cells)

        with manager.record() as self.whole:
            manager.fill(self.iterations, 0)
            manager.fill(self.total, 0)
            loop("start", grid, cells, density, u)
            loop("conductances", grid, cells, TIME_STEP / area, density, left, lower)
            step.replay(STEPS)
            loop("weigh", size, area, density, u, reduce(self.total, "sum"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cells", type=int, default=250, help="cells along each side")
    parser.add_argument("--devices", help="auto, none, cuda, or a list like opencl:0,cuda:1")
    parser.add_argument("--on", choices=["any", "cpu", "device"], default="any")
    options = parser.parse_args()
    if options.cells < 1:
        parser.error("--cells must be at least 1")

    with ceria.TaskManager(devices=options.devices) as manager:
        problem = Conduction(manager, options.cells, options.on)
        problem.whole.replay().wait()
        if problem.going.read()[0]:
            sys.exit("conjugate gradients did not converge")
        print(f"{STEPS} steps took {problem.iterations.read()[0]} iterations", file=sys.stderr)
        print(f"{problem.total.read()[0]:#.15g}")


if __name__ == "__main__":
    main()
