import shutil

import pytest
from support import create_image_directory

from osrbench.data.image_directories import find_parts, index_class_directories, list_class_names
from osrbench.errors import StudyError

IGNORED_FILES = [
    ".DS_Store",
    "a/._0.jpg",
    "a/Thumbs.db",
    "__MACOSX/a/0.png",
    "notes.txt",
    ".ipynb_checkpoints/0.png",
]


def test_index_skips_and_counts_hidden_and_non_image_files(tmp_path):
    expected = index_class_directories(create_image_directory(tmp_path, {"a": 2, "b": 3}))
    for name in IGNORED_FILES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / "a/0.png", tmp_path / name)
    actual = index_class_directories(tmp_path)
    assert (actual.ids, actual.classes) == (expected.ids, expected.classes)
    assert actual.ignored_count == len(IGNORED_FILES)
    assert list_class_names(tmp_path) == ["a", "b"]


@pytest.mark.parametrize(
    ("class_name", "message"), [("Unknown", "--unknown"), (".", "outside the class")]
)
def test_index_rejects_images_without_known_class(tmp_path, class_name, message):
    directory = create_image_directory(tmp_path / "images", {class_name: 1, "a": 1})
    with pytest.raises(StudyError, match=message):
        index_class_directories(directory)


def test_split_directories_require_no_sibling_classes(tmp_path):
    create_image_directory(tmp_path, {"train/a": 1, "Test/a": 1})
    assert find_parts(tmp_path) == {"train": tmp_path / "train", "test": tmp_path / "Test"}
    create_image_directory(tmp_path, {"bus": 1})
    assert find_parts(tmp_path) == {"all": tmp_path}
