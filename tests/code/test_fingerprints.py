import ast

import pytest

from osrbench.code import fingerprints
from osrbench.code.fingerprints import Fingerprint, Fingerprinter
from osrbench.code.inspection import SourceIndex
from osrbench.code.syntax import serialize_node
from osrbench.errors import StudyError
from osrbench.files import hash_json
from osrbench.storage.jobs import JobSpec

SOURCE_FILES = {
    "losses.py": '''"""Losses."""
import helpers
import patches
import tools.norms
from helpers import scale
from torch.nn.functional import mse_loss as criterion
from tools import margins

from osrbench.methods.softmax import SoftMax

WEIGHT = 2


class Base(SoftMax):
    rate: float = -0.5

    def loss(self, images):
        """Doubles."""
        total = criterion(images) + margins.MARGIN + tools.norms.ORDER
        if total < 0:
            raise ValueError(f"The total is {total}")
        print("Computed", images.pop())
        return scale(WEIGHT) * total  # a comment


class Derived(Base):
    tail = 20


class Other:
    def loss(self):
        return helpers.unused() + 1
''',
    "helpers.py": "def scale(x):\n    return 3 * x\n\n\ndef unused():\n    return 4\n",
    "patches.py": "import torch\n\ntorch.set_flush_denormal(True)\n",
    "tools/margins.py": "MARGIN = 7\n",  # a package without __init__.py
    "tools/norms.py": "ORDER = 8\n",
}


@pytest.fixture
def index_files(tmp_path):
    """Return a function that writes and indexes `files`, with `old_text` replaced."""

    def index_files(old_text="", new_text="", files=SOURCE_FILES):
        assert old_text in "".join(files.values())
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text.replace(old_text, new_text))
        return SourceIndex([tmp_path])

    return index_files


def compute_fingerprint(sources, reference="losses:Derived"):
    return Fingerprinter(sources).get_fingerprint(reference)


@pytest.mark.parametrize(
    ("old_text", "new_text", "expect_change"),
    [
        ("tail = 20", "tail = 21", True),
        ("tail = 20", "tail = 20.0", True),
        ("-0.5", "0.5", True),
        ("WEIGHT = 2", "WEIGHT = 3", True),
        ("3 * x", "4 * x", True),
        ("WEIGHT = 2", "WEIGHT = 2\nseed()", True),
        ("mse_loss as", "l1_loss as", True),
        ("torch.nn.functional", "another.library", True),
        ("MARGIN = 7", "MARGIN = 6", True),
        ("ORDER = 8", "ORDER = 9", True),
        ("denormal(True)", "denormal(False)", True),
        ("ValueError", "StopIteration", True),
        ("images.pop()", "images", True),
        ("* total", "* images", True),
        ("a comment", "another", False),
        ("Doubles.", "Triples.", False),
        ("The total is", "A negative sum:", False),
        ("Computed", "Finished", False),
        ("total", "loss_sum", False),
        ("scale(WEIGHT)", "scale(\n    WEIGHT,\n)", False),
        ("+ 1", "+ 2", False),
        ("return 4", "return 5", False),
    ],
)
def test_fingerprint_changes_only_with_used_code(index_files, old_text, new_text, expect_change):
    expected = compute_fingerprint(index_files())
    assert (compute_fingerprint(index_files(old_text, new_text)) != expected) == expect_change


def test_fingerprint_covers_all_definitions_of_imported_module(index_files):
    expected = compute_fingerprint(index_files(), "losses:Other")
    assert compute_fingerprint(index_files("return 4", "return 5"), "losses:Other") != expected


def test_user_hash_is_stable(index_files):
    """Stored job keys contain user hashes, so a changed hash retrains every user's method."""
    assert compute_fingerprint(index_files()).user_hash == "f9d6b92bdcab422f"
    statement = ast.parse("def f[T](a, /, *, b=b''):\n return [f'{x!r:>{a}}é' for x in a[::-1]]")
    assert hash_json(serialize_node(statement.body)) == "50cb2f28dc9a231c"


def test_recorded_source_hashes_are_current():
    """On failure, increment the version of code with changed results; run `make source-hashes`."""
    assert fingerprints.compute_source_hashes() == fingerprints.read_source_hashes()


def test_versions_name_existing_definitions():
    versions, hashes = fingerprints.read_versions(), fingerprints.read_source_hashes()
    definitions = {f"{module}:{name}" for module, names in hashes.items() for name in names}
    assert "osrbench.methods.softmax:SoftMax" in definitions
    assert {*versions["versions"], *versions["original_references"]} <= definitions


def test_result_version_propagates_only_to_subclasses(index_files, monkeypatch):
    references = [
        "losses:Derived",
        "osrbench.methods.gopenmax:GSoftMax",
        "osrbench.methods.slcpl:PL",
    ]
    original = [compute_fingerprint(index_files(), reference) for reference in references]
    versions = fingerprints.read_versions()["versions"]
    name = "osrbench.methods.softmax:SoftMax"
    monkeypatch.setitem(versions, name, versions.get(name, 1) + 1)
    assert [compute_fingerprint(index_files(), reference) for reference in references] == [
        Fingerprint(original[0].version + 1, original[0].user_hash),
        Fingerprint(original[1].version + 1),
        original[2],
    ]


@pytest.mark.parametrize(
    ("imports", "base"),
    [
        ("from osrbench.scorers import open_max", "open_max.OpenMax"),
        ("import osrbench.scorers.open_max", "osrbench.scorers.open_max.OpenMax"),
        ("import osrbench.scorers.open_max as om", "om.OpenMax"),
        ("from osrbench.scorers.open_max import OpenMax as Base", "Base"),
        ("from osrbench.scorers.open_max import *", "OpenMax"),
        ("from osrbench.scorers.open_max import OpenMax as Custom", "Custom"),
    ],
)
def test_source_index_resolves_inherited_members_and_settings(index_files, imports, base):
    sources = index_files(
        files={"custom.py": f"{imports}\nclass Custom({base}):\n weight = 1 / 4\n"}
    )
    assert "fit" in sources.get_members("custom:Custom")
    assert (
        sources.get_declared_settings("custom:Custom").items()
        >= {"tail": 20, "weight": 0.25}.items()
    )


def test_find_user_modules_follows_imports_statically(index_files):
    modules = index_files().find_user_modules("losses")
    assert sorted(modules) == ["helpers", "losses", "patches", "tools.margins", "tools.norms"]


def test_invalid_reference_raises(index_files):
    with pytest.raises(StudyError, match="Did you mean 'Derived'"):
        compute_fingerprint(index_files(), "losses:derived")
    with pytest.raises(StudyError, match=r"losses\.py, line 11"):
        compute_fingerprint(index_files("WEIGHT = 2", "WEIGHT = = 2"))


def test_job_key_is_unchanged_by_builtin_rename(monkeypatch):
    def compute_key(reference):
        spec = JobSpec(step="s", settings={"training": reference}, code={reference: "1"})
        return spec.compute_key()

    expected = compute_key("osrbench.old:Name")
    assert compute_key("osrbench.new:Name") != expected
    references = fingerprints.read_versions()["original_references"]
    monkeypatch.setitem(references, "osrbench.new:Name", "osrbench.old:Name")
    assert compute_key("osrbench.new:Name") == expected
