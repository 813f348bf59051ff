"""Measuring and reporting."""

import statistics
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
WARM_UPS = 3


def median_seconds(run: Callable[[], object], runs: int) -> float:
    """The median of `runs` calls, after `WARM_UPS` more."""
    time.sleep(0.3)  # until the threads of the last contender have stopped spinning
    times = []
    for _ in range(WARM_UPS + runs):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return statistics.median(times[WARM_UPS:])


def require(holds: object, what: str) -> None:
    if not holds:
        raise RuntimeError(f"wrong result: {what}")


def time_text(seconds: float) -> str:
    return f"{seconds * 1e6:.3g} us" if seconds < 1e-5 else f"{seconds * 1e3:.4g} ms"


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def report(
    work: str,
    ours: float,
    peer: str,
    theirs: float,
    at_most: float | None = None,
    faster_by: float | None = None,
) -> None:
    """Prints one comparison, and judges it if it has a bar."""
    line = f"{work}: {time_text(ours)}; {peer}: {time_text(theirs)}; "
    if faster_by is not None:
        line += (
            f"{theirs / ours:.2f}x faster (bar {faster_by}x: {verdict(theirs >= faster_by * ours)})"
        )
    else:
        line += f"{ours / theirs:.2f}x the time"
    if at_most is not None:
        line += f" (bar {at_most}x: {verdict(ours <= at_most * theirs)})"
    print(line, flush=True)
