import os
import shutil

import pytest

from osrbench import content_hashes
from osrbench.content_hashes import hash_content


@pytest.fixture
def data_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data/a").mkdir(parents=True)
    (tmp_path / "data/a/1").write_text("one")
    (tmp_path / "data/2").write_text("two")
    return tmp_path / "data"


def test_hash_content_ignores_path_timestamps_and_hidden_files(data_directory):
    duplicate = data_directory.with_name("duplicate")
    shutil.copytree(data_directory, duplicate, copy_function=shutil.copyfile)
    (duplicate / ".DS_Store").write_text("x")
    assert hash_content(duplicate) == hash_content(data_directory)


def test_hash_content_changes_after_rename(data_directory):
    expected = hash_content(data_directory)
    (data_directory / "a").rename(data_directory / "b")
    assert hash_content(data_directory) != expected


def test_hash_content_detects_edit_with_equal_size_and_mtime(data_directory):
    expected, status = hash_content(data_directory), (data_directory / "2").stat()
    while (data_directory / "2").stat().st_ctime_ns == status.st_ctime_ns:
        (data_directory / "2").write_text("owt")
    os.utime(data_directory / "2", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert hash_content(data_directory) != expected


def test_hash_content_uses_cache_for_unchanged_directory(data_directory, monkeypatch):
    expected = hash_content(data_directory)
    monkeypatch.setattr(content_hashes, "hash_file", lambda path: pytest.fail(f"read {path}"))
    assert hash_content(data_directory) == expected
