"""The identity of a piece of code in a job's key.

Built-in code is identified by its result version, so an upgrade with equal results reruns nothing.
A user's code is identified by a source hash. So is a local edit: a built-in definition whose hash
differs from the recorded one.

`python -m osrbench.code.fingerprints` records the hashes.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

from osrbench.code import PACKAGE, is_builtin
from osrbench.code.inspection import WHOLE_MODULE, SourceIndex, parse_module
from osrbench.code.syntax import serialize_node
from osrbench.files import hash_json, read_json, write_json

SOURCE_HASHES_PATH = Path(__file__).with_name("source_hashes.json")
PLANNING_MODULES = ("osrbench.cli", "osrbench.commands", "osrbench.plan")  # not used by any job


class Fingerprint(NamedTuple):
    version: int = 1  # 1, plus the version increments of all built-in definitions in use
    user_hash: str | None = None
    edit_hash: str | None = None

    def __str__(self) -> str:
        user_part = f", source {self.user_hash}" if self.user_hash else ""
        edit_part = f", local edit {self.edit_hash}" if self.edit_hash else ""
        return f"version {self.version}{user_part}{edit_part}"


@cache
def read_versions() -> dict[str, dict]:
    return yaml.safe_load(Path(__file__).with_name("versions.yaml").read_bytes())


@cache
def read_source_hashes() -> dict[str, dict[str, str]]:
    return read_json(SOURCE_HASHES_PATH)


class Fingerprinter:
    def __init__(self, sources: SourceIndex) -> None:
        self.sources = sources
        self.hash_definition = cache(self.compute_definition_hash)
        self.get_fingerprint = cache(self.compute_fingerprint)

    def compute_definition_hash(self, module: str, name: str) -> str:
        """Hash the statements that define `name`, and the origin of each import that they use."""
        parsed = self.sources.get_module(module)
        assert parsed
        names = [name, *parsed.list_used_names(name)]
        imports = {
            used: sorted(set(parsed.imports[used])) for used in parsed.imports.keys() & names
        }
        return hash_json([serialize_node(parsed.definitions.get(name, [])), imports])

    def compute_fingerprint(self, reference: str) -> Fingerprint:
        """Return the fingerprint of `reference`. `module:*` refers to a whole module."""
        module, _, name = reference.partition(":")
        if name != WHOLE_MODULE:
            self.sources.validate_reference(reference)
        version, user_hashes, edit_hashes = 1, [], []
        for symbol in self.sources.find_reachable_symbols(module, name):
            module, name = symbol
            parsed = self.sources.get_module(module)
            assert parsed
            if not is_builtin(module):
                if name in parsed.definitions or name in parsed.imports:
                    user_hashes.append(self.hash_definition(*symbol))
            elif name in parsed.definitions:
                version += read_versions()["versions"].get(f"{module}:{name}", 1) - 1
                if self.hash_definition(*symbol) != read_source_hashes().get(module, {}).get(name):
                    edit_hashes.append(self.hash_definition(*symbol))
        return Fingerprint(
            version, *(hash_json(x) if x else None for x in (user_hashes, edit_hashes))
        )


def index_script(path: Path, directories: list[Path]) -> SourceIndex:
    """Return an index with the script as `__main__`, which can import the modules beside it."""
    sources = SourceIndex([path.parent, *directories])
    sources.modules["__main__"] = parse_module(path, "__main__")
    return sources


def compute_source_hashes() -> dict[str, dict[str, str]]:
    """Hash every built-in definition that a job can use."""
    fingerprinter, hashes = Fingerprinter(SourceIndex()), {}
    for path in sorted(PACKAGE.rglob("*.py")):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        module = ".".join(parts).removesuffix(".__init__")
        parsed = fingerprinter.sources.get_module(module)
        if parsed and parsed.definitions and not module.startswith(PLANNING_MODULES):
            names = sorted(parsed.definitions)
            hashes[module] = {name: fingerprinter.hash_definition(module, name) for name in names}
    return hashes


if __name__ == "__main__":
    write_json(SOURCE_HASHES_PATH, compute_source_hashes())
