"""The cost of `import ceria`."""

import re
import statistics
import subprocess
import sys

from timing import time_text, verdict

PROGRAM = """
import time, numpy
start = time.perf_counter()
import ceria
print(time.perf_counter() - start, open("/proc/self/maps").read())
"""


def importing(quick: bool) -> None:
    """In fresh processes that have imported NumPy. The first may compile byte code."""
    command = [sys.executable, "-c", PROGRAM]
    outputs = [subprocess.check_output(command, text=True) for _ in range(2 if quick else 10)]
    seconds = statistics.median(float(output.split()[0]) for output in outputs[1:])
    drivers = sorted(set(re.findall(r"lib(?:cuda|nvidia|nvrtc|pocl)[^/\s]*", outputs[-1])))
    print(
        f"import ceria: {time_text(seconds)} beyond NumPy; drivers: {', '.join(drivers) or 'none'} "
        f"(bar 50 ms and none: {verdict(seconds < 0.05 and not drivers)})"
    )
