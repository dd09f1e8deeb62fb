"""Keeps the import paths of earlier releases working. No other code knows that anything has moved."""

import importlib
import pkgutil
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType

from pgdyno_moved.table import MOVED

OLD_MODULES = {old.partition(":")[0] for old in MOVED}


class _Alias(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        """A program that sets a limit at its old path has to reach the code that reads it."""
        module, _, new_name = MOVED.get(f"{self.__name__}:{name}", f"{MOVED[self.__name__]}:{name}").partition(":")
        if name.startswith("__") or f"{self.__name__}.{name}" in MOVED:
            super().__setattr__(name, value)
        else:
            setattr(importlib.import_module(module), new_name, value)


class _Forwarding(Loader):
    """Loads what is left at an old path, if anything is, and looks up the names that have left when they are used."""

    def __init__(self, real: Loader | None) -> None:
        self._real = real

    def __getattr__(self, name: str) -> object:
        """Tracebacks and `inspect` ask a loader for the source."""
        return getattr(self._real, name)

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__

        def moved(name: str) -> object:
            if f"{old}:{name}" in MOVED:
                return pkgutil.resolve_name(MOVED[f"{old}:{name}"])
            if f"{old}.{name}" in MOVED:
                return importlib.import_module(f"{old}.{name}")
            # A package's own modules are looked for here first, while they are being imported.
            is_own = self._real and PathFinder.find_spec(name, vars(module).get("__path__", []))
            if old in MOVED and not is_own and (name == "__all__" or not name.startswith("__")):
                return _attribute(importlib.import_module(MOVED[old]), name)
            raise AttributeError(f"module {old!r} has no attribute {name!r}")

        if self._real:
            self._real.exec_module(module)
        elif old in MOVED:
            module.__class__ = _Alias
        vars(module)["__getattr__"] = moved


def _attribute(module: ModuleType, name: str) -> object:
    """`from old import *` asks for `__all__`."""
    return [each for each in dir(module) if not each.startswith("_")] if name == "__all__" else getattr(module, name)


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in OLD_MODULES:
            return None
        spec = PathFinder.find_spec(name, path)
        # An upgraded checkout keeps an old package's folder for its bytecode.
        if spec is None or spec.loader is None:
            spec = ModuleSpec(name, None, is_package=True)
        spec.loader = _Forwarding(spec.loader)
        return spec


sys.meta_path.insert(0, _Finder())
