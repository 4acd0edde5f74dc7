import errno

import pytest

from osrbench.errors import StudyError
from osrbench.files import atomic_write_path, read_csv, write_csv, write_file


def test_atomic_write_keeps_existing_file_on_full_disk(tmp_path):
    write_file(path := tmp_path / "model", "old")
    with (
        pytest.raises(StudyError, match="model: No space left"),
        atomic_write_path(path) as temporary_path,
    ):
        temporary_path.write_text("incomplete")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_csv_round_trips_text_and_escapes_formulas(tmp_path):
    names = ["007", "7", "NA", "café au lait", "=1+1", "'=1+1", "'a", "@x", "-1", 'a,"b"']
    write_csv(path := tmp_path / "names.csv", ["name"], [[name] for name in names])
    assert [row["name"] for row in read_csv(path)] == names
    assert not any(line[0] in "=+-@" for line in path.read_text().splitlines())
