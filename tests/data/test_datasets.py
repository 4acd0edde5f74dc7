import gzip
import io
import os
import pickle
import re
import struct
import tarfile
import zipfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from osrbench.data.datasets import DATASETS, DatasetLocation, load_image_index
from osrbench.data.images import preprocess_image
from osrbench.errors import StudyError
from osrbench.plan.availability import log_downloads

RGB_IMAGES = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
MNIST_IMAGES = RGB_IMAGES[:, :28, :28, 0]
MNIST_FILES = {
    "t10k-images-idx3-ubyte.gz": gzip.compress(
        struct.pack(">4I", 2051, 3, 28, 28) + MNIST_IMAGES.tobytes()
    ),
    "t10k-labels-idx1-ubyte.gz": gzip.compress(struct.pack(">2I", 2049, 3) + bytes([7, 2, 1])),
}


def read_dataset(dataset, data_directory, part="test"):
    """Return the preprocessed images and their class names."""
    index = load_image_index(DatasetLocation(dataset=dataset, part=part), data_directory)
    images = [preprocess_image(image, DATASETS[dataset].preprocessing) for image in index.images]
    return np.array(images), list(index.classes)


def create_tar(files, compression="gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def create_zip(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def encode_png(pixels):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def get_modification_times(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


def test_download_falls_back_to_next_mirror(serve_files, tmp_path):
    serve_files(MNIST_FILES, ["forbidden", "truncated", "corrupt", "valid"])
    index = load_image_index(DatasetLocation(dataset="mnist", part="test"), tmp_path)
    assert (index.images == MNIST_IMAGES).all()
    assert index.classes == ["7", "2", "1"]


def test_download_retries_and_logs_progress(serve_files, tmp_path, monkeypatch, capsys):
    serve_files(MNIST_FILES, ["flaky"])
    monkeypatch.setattr("osrbench.data.mirrors.PROGRESS_INTERVAL_SECONDS", 0)
    with log_downloads(tmp_path / "downloads.log"):
        assert read_dataset("mnist", tmp_path)[1] == ["7", "2", "1"]
    log = (tmp_path / "downloads.log").read_text()
    assert log.count("/flaky/t10k-images-idx3-ubyte.gz: 503") == 2
    for output in (log, capsys.readouterr().err):
        assert re.search(r"t10k-images-idx3-ubyte.gz: [\d.]+ of [\d.]+ MB", output)


def test_downloaded_file_follows_umask(serve_files, tmp_path):
    serve_files(MNIST_FILES)
    outer_umask = os.umask(0o022)
    try:
        read_dataset("mnist", tmp_path)
    finally:
        os.umask(outer_umask)
    assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("MNIST/raw/*")} == {0o644}


@pytest.mark.parametrize(
    ("mirror", "cause"), [("forbidden", "403"), ("truncated", "Incomplete"), ("corrupt", "MD5")]
)
def test_failed_download_reports_url_and_writes_no_file(serve_files, tmp_path, mirror, cause):
    serve_files(MNIST_FILES, [mirror])
    file_name = "t10k-images-idx3-ubyte.gz"
    message = rf"{tmp_path}/MNIST/raw/{file_name}.\s+http://127.*/{mirror}/{file_name}: {cause}"
    with pytest.raises(StudyError, match=message):
        read_dataset("mnist", tmp_path)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_extracted_dataset_is_not_modified(serve_files, tmp_path):
    serve_files(MNIST_FILES, ["forbidden"])
    (raw_directory := tmp_path / "MNIST/raw").mkdir(parents=True)
    for file_name, content in MNIST_FILES.items():
        (raw_directory / file_name.removesuffix(".gz")).write_bytes(gzip.decompress(content))
    expected_times = get_modification_times(tmp_path)
    assert read_dataset("mnist", tmp_path)[1] == ["7", "2", "1"]
    assert get_modification_times(tmp_path) == expected_times


@pytest.mark.parametrize("file_name", ["t10k-images-idx3-ubyte", "t10k-images-idx3-ubyte.gz"])
def test_corrupt_file_raises_with_file_name(serve_files, tmp_path, file_name):
    serve_files(MNIST_FILES)
    (raw_directory := tmp_path / "MNIST/raw").mkdir(parents=True)
    content = gzip.decompress(MNIST_FILES["t10k-images-idx3-ubyte.gz"])
    (raw_directory / file_name).write_bytes(content[:99])
    with pytest.raises(StudyError, match=f"corrupt.*{file_name}"):
        read_dataset("mnist", tmp_path)


def test_mnist_noise_is_additive_and_clipped(serve_files, tmp_path):
    serve_files(MNIST_FILES)
    images = load_image_index(DatasetLocation(dataset="mnist-noise", part="test"), tmp_path).images
    assert (images >= MNIST_IMAGES).all()
    assert 0.4 < (images == 255).mean() < 0.6


def test_svhn_reader_maps_label_10_to_digit_0(serve_files, tmp_path):
    variables = {"X": RGB_IMAGES.transpose(1, 2, 3, 0), "y": np.uint8([[10], [1], [9]])}
    savemat(buffer := io.BytesIO(), variables)
    serve_files({"test_32x32.mat": buffer.getvalue()})
    images, classes = read_dataset("svhn", tmp_path)
    assert (images == RGB_IMAGES).all()
    assert classes == ["0", "1", "9"]


@pytest.mark.parametrize(
    ("dataset", "archive", "directory", "metadata_file", "batch_file", "key_prefix"),
    [
        ("cifar10", "cifar-10-python", "cifar-10-batches-py", "batches.meta", "test_batch", ""),
        ("cifar100", "cifar-100-python", "cifar-100-python", "meta", "test", "fine_"),
    ],
)
def test_cifar_reader_unpickles_only_arrays(
    serve_files, tmp_path, dataset, archive, directory, metadata_file, batch_file, key_prefix
):
    metadata = {f"{key_prefix}label_names": ["apple", "bee"]}
    pixels = RGB_IMAGES.transpose(0, 3, 1, 2).reshape(3, -1)
    batch = {"data": pixels, f"{key_prefix}labels": [1, 0, 1]}
    files = {
        f"{directory}/{metadata_file}": pickle.dumps(metadata, protocol=4),
        f"{directory}/{batch_file}": pickle.dumps(batch, protocol=4),
    }
    serve_files({f"{archive}.tar.gz": create_tar(files)})
    images, classes = read_dataset(dataset, tmp_path)
    assert (images == RGB_IMAGES).all()
    assert classes == ["bee", "apple", "bee"]

    (tmp_path / directory / metadata_file).write_bytes(pickle.dumps(print))
    with pytest.raises(StudyError, match="only arrays"):
        read_dataset(dataset, tmp_path)


@pytest.mark.parametrize(
    ("dataset", "directory", "padding"),
    [
        ("imagenet-crop", "Imagenet/test", 2),
        ("imagenet-resize", "Imagenet_resize/Imagenet_resize", 0),
        ("lsun-crop", "LSUN/test", 2),
        ("lsun-crop", "LSUN/test", 0),
        ("lsun-resize", "LSUN_resize/LSUN_resize", 0),
    ],
)
def test_outlier_preprocessing_crops_padding(serve_files, tmp_path, dataset, directory, padding):
    images = np.pad(RGB_IMAGES, ((0, 0), (padding, padding), (padding, padding), (0, 0)))
    files = {f"{directory}/{index}.png": encode_png(image) for index, image in enumerate(images)}
    serve_files({f"{directory.split('/')[0]}.tar.gz": create_tar(files)})
    assert (read_dataset(dataset, tmp_path)[0] == RGB_IMAGES).all()


@pytest.mark.parametrize("is_flat", [True, False])
def test_tinyimagenet_reader_labels_by_wnid_in_both_layouts(serve_files, tmp_path, is_flat):
    wnids = ["n02124075", "n01443537", "n02480855"]  # the last is not an official class
    files = {".DS_Store": b"", "val_annotations.txt": ""}
    for index, wnid in enumerate(wnids):
        file_name = f"val_{index}.JPEG"
        files[f"{'images' if is_flat else wnid}/{file_name}"] = encode_png(RGB_IMAGES[index])
        files["val_annotations.txt"] += f"{file_name}\t{wnid}\t0\t0\t9\t9\n"
    members = {f"tiny-imagenet-200/val/{name}": content for name, content in files.items()}
    serve_files({"tiny-imagenet-200.zip": create_zip(members)})
    assert read_dataset("tinyimagenet", tmp_path)[1] == wnids[:2]


def test_hasyv2_reader_filters_rare_symbols_and_inverts_pixels(serve_files, tmp_path):
    files = {
        "symbols.csv": b"symbol_id,latex,training_samples,test_samples\n31,A,499,50\n82,x,500,50\n",
        "hasy-data-labels.csv": b"path,symbol_id\nhasy-data/0.png,31\nhasy-data/1.png,82\n",
        "hasy-data/1.png": encode_png(RGB_IMAGES[1, ..., 0]),
    }
    serve_files({"HASYv2.tar.bz2": create_tar(files, "bz2")})
    images, classes = read_dataset("hasyv2", tmp_path, "all")
    assert (images[0, ..., 0] == 255 - RGB_IMAGES[1, ..., 0]).all()
    assert classes == ["82"]
