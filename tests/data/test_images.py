import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image
from support import create_image_directory

from osrbench.data.image_directories import index_class_directories
from osrbench.data.images import Preprocessing, decode_image, preprocess_image
from osrbench.data.prepared import write_prepared_dataset
from osrbench.errors import StudyError

QUADRANT_PIXELS = np.kron(np.uint8([[0, 85], [170, 255]]), np.ones((16, 16), np.uint8))
PILLOW_DEFAULT_PIXEL_LIMIT = 89_478_485


def add_exif_rotation(image):
    """Return the rotated image, and save options whose EXIF orientation reverts the rotation."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return image.rotate(90, expand=True), {"exif": exif}


def add_transparency(image):
    """Return the image with transparent black instead of white, and empty save options."""
    pixels = np.asarray(image)
    is_white = pixels == 255
    gray, alpha = np.where(is_white, 0, pixels), np.where(is_white, 0, 255)
    return Image.fromarray(np.dstack([gray] * 3 + [alpha]).astype(np.uint8)), {}


def write_oversized_png(path, size):
    """Write a 1 × 1 PNG whose header declares `size` × `size` pixels."""
    Image.new("L", (1, 1)).save(path)
    content = path.read_bytes()
    header = b"IHDR" + struct.pack(">2I", size, size) + content[24:29]
    path.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])


@pytest.mark.parametrize(
    ("file_name", "transform_image"),
    [
        *(
            (f"a.{suffix}", lambda image: (image, {}))
            for suffix in ("JPG", "webp", "tiff", "gif", "bmp")
        ),
        ("palette.png", lambda image: (image.convert("P"), {})),
        ("cmyk.jpg", lambda image: (image.convert("CMYK"), {})),
        ("16-bit.png", lambda image: (Image.fromarray(np.asarray(image, np.uint16) * 257), {})),
        ("non-square.jpg", lambda image: (image.resize((1200, 700), Image.Resampling.NEAREST), {})),
        ("exif.jpg", add_exif_rotation),
        ("rgba.png", add_transparency),
    ],
)
def test_preprocess_image_normalizes_format_and_orientation(tmp_path, file_name, transform_image):
    image, save_options = transform_image(Image.fromarray(QUADRANT_PIXELS))
    (tmp_path / "class").mkdir()
    image.save(tmp_path / "class" / file_name, **save_options)
    (path,) = index_class_directories(tmp_path).images
    pixels = preprocess_image(path, Preprocessing())
    assert np.abs(pixels.astype(int) - QUADRANT_PIXELS[..., None]).mean() < 4


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("size", [11_000, 50_000])  # below and above the limit of Pillow
def test_decode_image_rejects_oversized_image_without_changing_pillow_limit(tmp_path, size):
    write_oversized_png(path := tmp_path / "oversized.png", size)
    with pytest.raises(StudyError, match=r"oversized\.png: .*more than 120,000,000 pixels"):
        decode_image(path, target_size=32)
    assert Image.MAX_IMAGE_PIXELS == PILLOW_DEFAULT_PIXEL_LIMIT


def test_decode_image_respects_application_pixel_limit(tmp_path, monkeypatch):
    Image.fromarray(QUADRANT_PIXELS).save(path := tmp_path / "image.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(StudyError, match=r"image\.png: .*more than 200 pixels"):
        decode_image(path, target_size=32)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_write_prepared_dataset_lists_unreadable_files_and_writes_nothing(tmp_path):
    directory = create_image_directory(tmp_path / "images", {"a": 2})
    (directory / "a/empty.png").touch()
    write_oversized_png(directory / "a/oversized.png", 50_000)
    Image.effect_noise((99, 99), 50).save(truncated_path := directory / "a/truncated.jpg")
    truncated_path.write_bytes(truncated_path.read_bytes()[:2000])
    index, output_directory = index_class_directories(directory), tmp_path / "output"
    message = r"(?s)empty\.png.*oversized\.png: [^\n]*120,000,000.*truncated\.jpg"
    with pytest.raises(StudyError, match=message):
        write_prepared_dataset(output_directory / "a.npy", index, Preprocessing(), worker_count=2)
    assert not list(output_directory.iterdir())
