"""Writes a small random copy of each public dataset, in the format of its official files."""

import pickle

import numpy as np
from PIL import Image
from scipy.io import savemat

from osrbench.data.benchmarks import read_data_table

CIFAR10_CLASSES = "airplane automobile bird cat deer dog frog horse ship truck".split()  # noqa: SIM905
OUTLIER_PATTERNS = {  # the file names, and the image size
    "imagenet-crop": ("Imagenet/test/{}.png", 36),
    "imagenet-resize": ("Imagenet_resize/Imagenet_resize/{}.jpg", 32),
    "lsun-crop": ("LSUN/test/{}.png", 36),
    "lsun-resize": ("LSUN_resize/LSUN_resize/{}.jpg", 32),
}


def write_bytes(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def sample_pixels(rng, *shape):
    return rng.integers(256, size=shape, dtype=np.uint8)


def write_image(path, rng, size, mode="RGB"):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(sample_pixels(rng, size, size, 3)).convert(mode).save(path)


def list_cifar100_classes():
    """Return the classes that the published splits name."""
    families = (read_data_table("splits.yaml")[family] for family in ("arpl", "neal"))
    splits = [split for family in families for trials in family.values() for split in trials]
    return sorted({name for split in splits for name in split.get("unknown", [])})


def write_idx_part(directory, part, rng, images_per_class):
    count = 10 * images_per_class
    images = np.array([2051, count, 28, 28], ">u4"), sample_pixels(rng, count, 28, 28)
    labels = np.array([2049, count], ">u4"), (np.arange(count) % 10).astype(np.uint8)
    for name, arrays in (("images-idx3", images), ("labels-idx1", labels)):
        write_bytes(directory / f"{part}-{name}-ubyte", b"".join(x.tobytes() for x in arrays))


def write_mnist(data_directory, rng):
    write_idx_part(data_directory / "MNIST/raw", "train", rng, images_per_class=5)
    write_idx_part(data_directory / "MNIST/raw", "t10k", rng, images_per_class=2)


def write_cifar_batch(path, rng, label_key, labels):
    batch = {"data": sample_pixels(rng, len(labels), 3 * 32 * 32), label_key: labels}
    write_bytes(path, pickle.dumps(batch, protocol=4))


def write_cifar10(data_directory, rng):
    directory = data_directory / "cifar-10-batches-py"
    write_bytes(directory / "batches.meta", pickle.dumps({"label_names": CIFAR10_CLASSES}))
    write_cifar_batch(directory / "data_batch_1", rng, "labels", list(range(10)) * 2)
    for name in ("data_batch_2", "data_batch_3", "data_batch_4", "data_batch_5", "test_batch"):
        write_cifar_batch(directory / name, rng, "labels", list(range(10)))


def write_cifar100(data_directory, rng):
    directory = data_directory / "cifar-100-python"
    names = list_cifar100_classes()
    names += [f"filler{index}" for index in range(100 - len(names))]
    write_bytes(directory / "meta", pickle.dumps({"fine_label_names": names}))
    write_cifar_batch(directory / "train", rng, "fine_labels", list(range(100)) * 3)
    write_cifar_batch(directory / "test", rng, "fine_labels", list(range(100)))


def write_svhn(data_directory, rng):
    for part, count in (("train", 50), ("test", 10)):
        labels = (np.arange(count, dtype=np.uint8) % 10 + 1)[:, None]
        variables = {"X": sample_pixels(rng, 32, 32, 3, count), "y": labels}
        savemat(data_directory / f"{part}_32x32.mat", variables)


def write_tinyimagenet(data_directory, rng):
    """The test part has the known classes of trial 0, and 5 other classes."""
    directory, table = data_directory / "tiny-imagenet-200", read_data_table("splits.yaml")
    known = table["arpl"]["tinyimagenet"][0]["known"]
    unknown = [wnid for wnid in table["tinyimagenet_wnids"] if wnid not in known][:5]
    annotations = ""
    for index, wnid in enumerate(known + unknown):
        for number in range(2):
            write_image(directory / f"train/{wnid}/images/{wnid}_{number}.JPEG", rng, 64)
        write_image(directory / f"val/images/val_{index}.JPEG", rng, 64)
        annotations += f"val_{index}.JPEG\t{wnid}\t0\t0\t63\t63\n"
    (directory / "val/val_annotations.txt").write_text(annotations)


def write_hasyv2(data_directory, rng):
    directory = data_directory / "HASYv2"
    symbols = ["symbol_id,latex,training_samples,test_samples"]
    labels = ["path,symbol_id,latex,user_id"]
    for symbol in range(95):
        symbols.append(f"{symbol},x,500,50")
        for file_name in (f"hasy-data/v2-{symbol:03}{number}.png" for number in range(3)):
            write_image(directory / file_name, rng, 32)
            labels.append(f"{file_name},{symbol},x,1")
    (directory / "symbols.csv").write_text("\n".join(symbols))
    (directory / "hasy-data-labels.csv").write_text("\n".join(labels))


def write_outliers(data_directory, rng, name):
    pattern, size = OUTLIER_PATTERNS[name]
    for index in range(4):
        write_image(data_directory / pattern.format(index), rng, size)


def write_all_datasets(data_directory, rng):
    writers = write_mnist, write_svhn, write_cifar10, write_cifar100, write_tinyimagenet
    for write_dataset in (*writers, write_hasyv2):
        write_dataset(data_directory, rng)
    write_idx_part(data_directory / "KMNIST/raw", "t10k", rng, images_per_class=1)
    for name in OUTLIER_PATTERNS:
        write_outliers(data_directory, rng, name)
    characters = data_directory / "omniglot-py/images_evaluation/Alphabet"
    for index in range(4):
        write_image(characters / f"character{index}/0001_01.png", rng, 105, mode="1")
