"""Kernels, and how their files are compiled."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from ceria import _core
from ceria._choices import Api, Target, choose
from ceria._errors import invalid_argument
from ceria._session import Session

PathLike: TypeAlias = str | os.PathLike[str]
Defines: TypeAlias = Mapping[str, str | int | float | np.generic | None]


class KernelOptions(TypedDict, total=False):
    """The keywords that say how a kernel file is compiled.

    defines: macros, such as `{"TILE": 16, "DT": np.float32(0.1), "KEY": "uint", "FAST": None}`.
    include_dirs: folders to search for headers.
    options: compiler flags, such as "-cl-fast-relaxed-math".
    api: the language, "opencl" or "cuda", where the file's name or text does not tell.
    needs: macros that `Kernel.with_` is to define. Nothing is compiled until it has.
    unchecked: turns off the checks of the kernel's accesses.
    """

    defines: Defines
    include_dirs: PathLike | Iterable[PathLike]
    options: str | Iterable[str]
    api: Api | str
    needs: str | Iterable[str]
    unchecked: bool


def _literal(name: str, value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return "1"
    if isinstance(value, int | np.integer | np.bool) and -(2**63) <= int(value) < 2**64:
        return _core.integer_literal(int(value))
    if isinstance(value, float | np.float32):
        return _core.float_literal(float(value), isinstance(value, np.float32))
    raise invalid_argument(f"cannot define {name} as {value!r}; give a number of 64 bits, or text")


def _define_texts(defines: Defines) -> list[tuple[str, str]]:
    if not isinstance(defines, Mapping):
        raise invalid_argument(f'defines is a dict such as {{"TILE": 16}}, not {defines!r}')
    return [(name, _literal(name, value)) for name, value in defines.items()]


def _listed(given: Any) -> list[str]:
    items = [given] if isinstance(given, str | os.PathLike) else given
    return [os.fspath(item) for item in items]


def compile_options(options: KernelOptions) -> _core.KernelOptions:
    known = KernelOptions.__annotations__
    if unknown := sorted(options.keys() - known.keys()):
        raise TypeError(f"unexpected keyword {unknown[0]!r}; the options are {', '.join(known)}")
    return _core.KernelOptions(
        _define_texts(options.get("defines", {})),
        _listed(options.get("include_dirs", ())),
        _listed(options.get("options", ())),
        choose(Api, options["api"], "api") if "api" in options else None,
        _listed(options.get("needs", ())),
        bool(options.get("unchecked")),
    )


def check_function_has_no_options(options: KernelOptions) -> None:
    if options:
        raise invalid_argument(f"{next(iter(options))} is for a kernel file, not for a function")


def check_is_text(text: object, call: str, call_for_files: str) -> None:
    if not isinstance(text, str):
        raise invalid_argument(
            f"{call} takes the source as a str, not a {type(text).__name__}; decode or read it, "
            f"or give the file's path to {call_for_files}"
        )


class Kernel:
    """A named task with up to one implementation each for the CPU, OpenCL and CUDA.

    `TaskManager.register_task` makes one. A file serves every processor that has nothing else.
    """

    __module__ = "ceria"
    __slots__ = ("_inner", "_session")

    def __init__(self, session: Session, inner: _core.Kernel) -> None:
        self._session = session
        self._inner = inner

    @property
    def name(self) -> str:
        """Its name in errors, traces and `TaskManager.find_task`."""
        return self._inner.name

    @overload
    def add(self, source: PathLike, entry: str, **options: Unpack[KernelOptions]) -> Self: ...
    @overload
    def add(self, source: Callable[..., object]) -> Self: ...
    def add(
        self,
        source: PathLike | Callable[..., object],
        entry: str | None = None,
        **options: Unpack[KernelOptions],
    ) -> Self:
        """Adds the kernel `entry` of a `.cl` or `.cu` file, or a function or cfunc for the CPU."""
        if callable(source):
            check_function_has_no_options(options)
            self._inner.add_function(self._session, self._session.host_body(source))
        elif entry is None:
            raise invalid_argument(f"add() needs the name of a kernel in {source}")
        else:
            self._inner.add_file(source, entry, compile_options(options))
        return self

    def add_source(self, text: str, entry: str, **options: Unpack[KernelOptions]) -> Self:
        """Adds an implementation that is given as source text."""
        check_is_text(text, "add_source", "add")
        self._inner.add_source(text, entry, compile_options(options))
        return self

    def with_(self, defines: Defines) -> "Kernel":
        """The same kernel with these defines added or replaced. It compiles once for each set."""
        return Kernel(self._session, self._inner.with_defines(_define_texts(defines)))

    def max_group_size(self, target: Target | str = Target.any) -> int:
        """The most work-items in a group that every processor takes on which `target` runs it."""
        return self._inner.max_group_size(choose(Target, target, "the target"))

    def reload(self) -> None:
        """Reads its files again. If one does not compile, this raises, and the old code stays."""
        self._inner.reload()

    def __repr__(self) -> str:
        return f"<ceria.Kernel {self.name}>"
