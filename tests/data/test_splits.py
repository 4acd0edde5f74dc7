from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from osrbench.data.benchmarks import get_published_split, load_benchmarks
from osrbench.data.splits import (
    KnownSplitSpec,
    UnknownSplitSpec,
    build_test_split,
    build_training_split,
    get_class_names,
)
from osrbench.errors import StudyError
from osrbench.files import write_json


def build_splits(directory, class_sizes, unknown_count=None, **known_fields):
    """Return the training and test splits of a dataset with the classes c0, c1 and so on."""
    classes = [f"c{label}" for label, size in enumerate(class_sizes) for _ in range(size)]
    ids = list(map(str, range(len(classes))))
    write_json(directory / "d.json", {"ids": ids, "classes": classes, "hashes": []})
    known = KnownSplitSpec(**{"classes": 2, "train": ["d"], "test": None, "seed": 0} | known_fields)
    unknown, datasets = [UnknownSplitSpec(classes=unknown_count)], {"d": directory / "d.npy"}
    return build_training_split(known, datasets), build_test_split(known, unknown, datasets)


@given(st.lists(st.integers(30, 400), min_size=3, max_size=6), st.integers(0, 99))
@settings(derandomize=True, max_examples=25, deadline=None)
def test_splits_are_disjoint_and_train_only_on_known_classes(tmp_path_factory, class_sizes, seed):
    train, test = build_splits(tmp_path_factory.mktemp("split"), class_sizes, seed=seed)
    known_classes = get_class_names(train)
    validation = [row for row in test if row.part == "validation"]
    assert len({row.id for row in train + test}) == len(train + test)
    assert get_class_names(test) == known_classes
    assert {row.class_name for row in train + validation} == set(known_classes)
    assert all((row.label < 0) == (row.class_name not in known_classes) for row in test)
    assert len(validation) == max(19, round(0.05 * len(train + validation)))
    test_counts = Counter(row.class_name for row in test if row.part == "test")
    assert test_counts == {f"c{label}": round(size / 5) for label, size in enumerate(class_sizes)}


def test_pooled_split_partitions_each_class_60_20_20(tmp_path):
    train, test = build_splits(tmp_path, [100, 200, 100], classes=["c1", "c0"], validation=0.25)
    assert get_class_names(train) == ["c1", "c0"]
    counts = Counter(row.part for row in train + test if row.class_name == "c1")
    assert counts == {"train": 120, "validation": 40, "test": 40}


def test_unknown_class_subsets_are_nested(tmp_path):
    subset_train, subset_test = build_splits(tmp_path, [50] * 9, unknown_count=2)
    superset_train, superset_test = build_splits(tmp_path, [50] * 9, unknown_count=5)
    assert subset_train == superset_train
    assert subset_test == superset_test[: len(subset_test)]


def test_split_rejects_insufficient_image_count(tmp_path):
    with pytest.raises(StudyError, match=r"2 known classes with 16 images.*19 validation images"):
        build_splits(tmp_path, [10, 10, 10])


def test_published_splits_repeat_after_five_trials():
    mnist = load_benchmarks()["mnist"]
    assert get_published_split(mnist, "arpl", 5)["known"] == list("245983")
    assert get_published_split(mnist, "neal", 0)["known"] == list("012459")
    assert get_published_split(mnist, "random", 0) == {}


def test_published_split_rejects_family_without_benchmark():
    with pytest.raises(StudyError, match="no splits for TinyImageNet"):
        get_published_split(load_benchmarks()["tinyimagenet"], "neal", 0)


@pytest.mark.parametrize("family", ["arpl", "neal"])
def test_cifar_plus_10_and_50_share_known_classes(family):
    benchmarks = load_benchmarks()
    for trial in range(5):
        plus10 = get_published_split(benchmarks["cifar-plus10"], family, trial)
        plus50 = get_published_split(benchmarks["cifar-plus50"], family, trial)
        assert plus10["known"] == plus50["known"]
        assert (len(set(plus10["unknown"])), len(set(plus50["unknown"]))) == (10, 50)
