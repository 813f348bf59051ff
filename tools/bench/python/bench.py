"""Measures the Python package beside CuPy, Numba and C++.

The exit status is 1 if a work fails or gives a wrong result. A missed bar does not change it.
"""

import argparse
import importlib
import sys
import traceback

import ceria

# Each work's module and function. A module imports its peer, so it is loaded only when asked for.
WORKS = {
    "chain": ("on_gpu", "chain"),
    "stream": ("on_gpu", "stream"),
    "cores": ("on_cores", "cores"),
    "heat": ("heat", "heat"),
    "import": ("importing", "importing"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", help=f"of {', '.join(WORKS)}; by default all")
    parser.add_argument(
        "--quick", action="store_true", help="small sizes, whose times mean nothing"
    )
    options = parser.parse_args()
    if unknown := set(options.works) - WORKS.keys():
        parser.error(f"there is no work called {unknown.pop()}")

    cards = [device.name for device in ceria.devices() if device.api == "cuda"]
    print(f"{cards[0] if cards else 'no CUDA device'}, {ceria.usable_cores()} cores", flush=True)
    status = 0
    for work in options.works or WORKS:
        module, function = WORKS[work]
        try:
            getattr(importlib.import_module(module), function)(options.quick)
        except Exception:
            traceback.print_exc()
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
