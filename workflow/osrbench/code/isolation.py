"""Imports a directory of modules under a private package name.

Two exported models and the application may each have a different module of the same name.
`sys.modules` can store only one module per name.
"""

import builtins
import sys
import uuid
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

PACKAGE_PREFIX = "osrbench_export_"


class IsolatedPackage:
    """Absolute imports among the modules in `directory` are redirected into this package."""

    def __init__(self, directory: Path) -> None:
        self.name = PACKAGE_PREFIX + uuid.uuid4().hex
        self.top_level_names = {path.stem for path in directory.glob("*")}
        if self.top_level_names:
            spec = ModuleSpec(self.name, None, is_package=True)
            spec.submodule_search_locations = [str(directory.absolute())]
            sys.modules[self.name] = module_from_spec(spec)
            sys.meta_path.insert(0, self)

    def qualify_name(self, name: str) -> str:
        """Prefix a module name or reference with the package name, if the package holds it."""
        is_member = name.partition(":")[0].split(".")[0] in self.top_level_names
        return f"{self.name}.{name}" if is_member else name

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.name}.") else None
        if spec and spec.origin:
            spec.loader = RedirectingLoader(name, spec.origin, self)
        return spec

    def import_module(
        self,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        """The `__import__` of the package's modules, also for imports inside functions."""
        qualified_name = name if level else self.qualify_name(name)
        module = builtins.__import__(qualified_name, globals, locals, fromlist, level)
        if qualified_name == name or fromlist:
            return module
        return sys.modules[self.qualify_name(name.split(".")[0])]


class RedirectingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, package: IsolatedPackage) -> None:
        super().__init__(name, path)
        self.package = package

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self.package.import_module}
        super().exec_module(module)
