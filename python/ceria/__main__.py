"""The `ceria` command, which is a program inside the package."""

import os
import sys
from pathlib import Path

from ceria import _core


def main() -> None:
    """Replaces this process by the program."""
    os.execv(Path(_core.__file__).parent / "bin" / "ceria", ["ceria", *sys.argv[1:]])


if __name__ == "__main__":
    main()
