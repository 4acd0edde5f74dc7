"""Reads definitions, class members and settings from source files, without importing them.

Planning must not import torch, so it cannot import a training to inspect it.
"""

import ast
import importlib.util
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from osrbench.code import PACKAGE, is_builtin
from osrbench.errors import StudyError, make_unknown_name_error
from osrbench.traversal import find_closure

WHOLE_MODULE = "*"
UNNAMED = ""  # top-level statements that define no single name, and star imports
CONSTANT_NODES = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.unaryop, ast.operator)

Symbol = tuple[str, str]  # a module, and a name in it


@dataclass
class ParsedModule:
    """A module's top-level statements, and all its imports, by the name that they bind."""

    path: Path
    definitions: dict[str, list[ast.stmt]] = field(default_factory=dict)
    imports: dict[str, list[Symbol]] = field(default_factory=dict)
    used_names: dict[str, list[str]] = field(default_factory=dict)  # a cache

    def list_used_names(self, name: str) -> list[str]:
        """Return the top-level names that the definition of `name` reads."""
        if name not in self.used_names:
            nodes = chain.from_iterable(map(ast.walk, self.definitions.get(name, [])))
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            self.used_names[name] = sorted(names & {*self.definitions, *self.imports})
        return self.used_names[name]


def get_defined_name(statement: ast.stmt) -> str:
    match statement:
        case ast.ClassDef(name=name) | ast.FunctionDef(name=name):
            return name
        case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
            return name
    return UNNAMED


def parse_module(path: Path, module: str) -> ParsedModule:
    try:
        tree = ast.parse(path.read_bytes(), path)
    except SyntaxError as error:
        raise StudyError(f"{path}, line {error.lineno}: {error.msg}.") from error
    parsed = ParsedModule(path)
    package = module if path.name == "__init__.py" else module.rpartition(".")[0]
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
        elif isinstance(node, ast.Import):
            for alias in node.names:
                name = alias.asname or alias.name.split(".")[0]
                parsed.imports.setdefault(name, []).append((alias.name, WHOLE_MODULE))
        elif isinstance(node, ast.ImportFrom):
            try:
                origin = importlib.util.resolve_name(
                    "." * node.level + (node.module or ""), package
                )
            except ImportError as error:
                raise StudyError(f"{path}, line {node.lineno}: {error}.") from error
            for alias in node.names:
                name = UNNAMED if alias.name == "*" else alias.asname or alias.name
                parsed.imports.setdefault(name, []).append((origin, alias.name))
    for statement in tree.body:
        if not isinstance(statement, ast.Import | ast.ImportFrom):
            parsed.definitions.setdefault(get_defined_name(statement), []).append(statement)
    return parsed


class SourceIndex:
    """The source of osrbench, and of the user's modules in `directories`. Each is read once."""

    def __init__(self, directories: Iterable[Path] = ()) -> None:
        self.directories = list(directories)
        self.modules: dict[str, ParsedModule | None] = {}
        self.list_dependencies = cache(self.find_dependencies)
        self.get_members = cache(self.find_members)

    def get_module(self, module: str) -> ParsedModule | None:
        """Return None for an installed library, and for a package without `__init__.py`."""
        if module not in self.modules:
            roots = [PACKAGE.parent] if is_builtin(module) else self.directories
            stem = module.replace(".", "/")
            paths = (
                root / name for root in roots for name in (f"{stem}/__init__.py", f"{stem}.py")
            )
            path = next((path for path in paths if module and path.is_file()), None)
            self.modules[module] = parse_module(path, module) if path else None
        return self.modules[module]

    def validate_reference(self, reference: str) -> Symbol:
        module, _, name = reference.partition(":")
        if not (parsed := self.get_module(module)):
            searched = ", ".join(str(directory.absolute()) for directory in self.directories)
            raise StudyError(f"'{reference}': there is no {module}.py. Searched: {searched}.")
        if name not in parsed.definitions and name not in parsed.imports:
            raise make_unknown_name_error(module, name, filter(None, parsed.definitions))
        return module, name

    def find_dependencies(self, module: str, name: str) -> list[Symbol]:
        """Return what the definition of `name` uses directly, and what importing it runs."""
        parsed, parent = self.get_module(module), module.rpartition(".")[0]
        symbols = [(parent, UNNAMED)] if parent and not is_builtin(module) else []
        if name and self.get_module(f"{module}.{name}"):  # `from package import submodule`
            symbols.append((f"{module}.{name}", WHOLE_MODULE))
        if not parsed:
            return symbols
        symbols += [(module, UNNAMED), *parsed.imports.get(name, [])]
        symbols += [(module, used_name) for used_name in parsed.list_used_names(name)]
        if name == WHOLE_MODULE:
            symbols += [(module, other) for other in (*parsed.definitions, *parsed.imports)]
        if is_builtin(module):
            return symbols
        if name == WHOLE_MODULE and parent:  # `import a.b` binds all of `a` too
            symbols.append((parent, WHOLE_MODULE))
        if name == UNNAMED:  # a user's module may be imported for its side effects alone
            imported = chain.from_iterable(parsed.imports.values())
            symbols += [(origin, UNNAMED) for origin, _ in imported if not is_builtin(origin)]
        return symbols

    def find_reachable_symbols(self, module: str, name: str) -> list[Symbol]:
        """Return the symbol and all that it uses, up to the boundary of installed libraries."""
        symbols = find_closure([(module, name)], lambda symbol: self.list_dependencies(*symbol))
        return sorted(symbol for symbol in symbols if self.get_module(symbol[0]))

    def iter_class_statements(self, module: str, name: str) -> Iterator[ast.stmt]:
        """Yield the body of a class, after those of its bases. `name` may be dotted."""
        if not (parsed := self.get_module(module)):
            return
        head, dot, tail = name.partition(".")
        for origin, imported_name in parsed.imports.get(head, []):
            if imported_name != WHOLE_MODULE:
                full_name = f"{origin}.{imported_name}{dot}{tail}"
            else:
                full_name = name if origin.split(".")[0] == head else f"{origin}{dot}{tail}"
            yield from self.iter_class_statements(*full_name.rpartition(".")[::2])
        if head not in (*parsed.imports, *parsed.definitions):
            for origin, _ in parsed.imports.get(UNNAMED, []):
                yield from self.iter_class_statements(origin, name)
        for statement in parsed.definitions.get(name, []):
            if isinstance(statement, ast.ClassDef):
                for base in reversed(statement.bases):
                    if ast.unparse(base) != name:  # otherwise it is the import above
                        yield from self.iter_class_statements(module, ast.unparse(base))
                yield from statement.body

    def find_members(self, reference: str) -> dict[str, ast.stmt]:
        statements = self.iter_class_statements(*self.validate_reference(reference))
        return {get_defined_name(statement): statement for statement in statements}

    def get_declared_settings(self, reference: str) -> dict[str, Any]:
        """Return the class attributes that hold a constant, or arithmetic on constants."""
        settings = {}
        for statement in self.iter_class_statements(*self.validate_reference(reference)):
            match statement:
                case ast.Assign(value=value) | ast.AnnAssign(value=value) if value:
                    if all(isinstance(node, CONSTANT_NODES) for node in ast.walk(value)):
                        settings[get_defined_name(statement)] = eval(ast.unparse(value), {})
        return settings

    def is_overridden(self, reference: str, base_reference: str, member: str) -> bool:
        """Return whether the class `reference` overrides `member` of the class `base_reference`."""
        statement = self.get_members(reference).get(member)
        return statement not in (None, self.get_members(base_reference)[member])

    def is_attribute_true(self, reference: str, name: str) -> bool:
        """Return a class attribute's truth value. A value that is not constant counts as true."""
        statement = self.get_members(reference).get(name)
        value = getattr(statement, "value", None)
        return bool(value.value) if isinstance(value, ast.Constant) else statement is not None

    def find_user_modules(self, module: str) -> dict[str, Path]:
        """Return the user's files that importing `module` needs, by module name."""

        def list_imported_modules(name: str) -> list[str]:
            parsed = self.get_module(name)
            imports = chain.from_iterable(parsed.imports.values()) if parsed else ()
            names = [name.rpartition(".")[0], *map(".".join, imports)]
            return [name for name in names if name and not is_builtin(name)]

        names = find_closure([] if is_builtin(module) else [module], list_imported_modules)
        return {name: parsed.path for name in sorted(names) if (parsed := self.get_module(name))}
