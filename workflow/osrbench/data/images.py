"""Image decoding and preprocessing."""

import warnings
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from osrbench.config.validation import StrictModel
from osrbench.errors import StudyError

MAX_PIXEL_COUNT = 120_000_000


class Preprocessing(StrictModel):
    """The conversion of a dataset's images to one shape."""

    size: int = 32
    channels: int = 3
    invert: bool = False
    crop: bool = False  # center-crop a larger image instead of resizing it


def ignore_image_size_warnings() -> None:
    """Silence Pillow's warning for images over 89 million pixels, in the whole process.

    `MAX_PIXEL_COUNT` is enforced instead. Only osrbench's own processes call this.
    """
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)


def decode_image(path: Path, target_size: int) -> Image.Image:
    """Decode an image, apply its EXIF orientation, and composite it on white."""
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXEL_COUNT:
                raise ValueError(f"the image has more than {MAX_PIXEL_COUNT:,} pixels")
            image.draft(None, (4 * target_size, 4 * target_size))  # decodes JPEG at a lower scale
            return remove_alpha(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError as error:
        limit = min(MAX_PIXEL_COUNT, 2 * (Image.MAX_IMAGE_PIXELS or MAX_PIXEL_COUNT))
        raise StudyError(f"{path}: the image has more than {limit:,} pixels") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombWarning) as error:
        raise StudyError(f"{path}: {error}") from error


def remove_alpha(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        background = Image.new("RGBA", image.size, "white")
        return Image.alpha_composite(background, image.convert("RGBA"))
    return image.copy()


def preprocess_image(source: np.ndarray | Path, preprocessing: Preprocessing) -> np.ndarray:
    """Return uint8 pixels of shape (size, size, channels). The aspect ratio is not preserved."""
    size = preprocessing.size
    image = decode_image(source, size) if isinstance(source, Path) else Image.fromarray(source)
    image = image.convert("RGB" if preprocessing.channels == 3 else "L")
    if preprocessing.crop and min(image.size) > size:
        left, top = (image.width - size) // 2, (image.height - size) // 2
        image = image.crop((left, top, left + size, top + size))
    pixels = np.asarray(image.resize((size, size), Image.Resampling.BILINEAR))
    if preprocessing.invert:
        pixels = 255 - pixels
    return pixels.reshape(size, size, preprocessing.channels)


def try_preprocess_image(
    source: np.ndarray | Path, preprocessing: Preprocessing
) -> np.ndarray | str:
    """Return the pixels, or the error message if the image cannot be read."""
    try:
        return preprocess_image(source, preprocessing)
    except StudyError as error:
        return str(error)


def count_channels(pixels: np.ndarray) -> Literal[1, 3]:
    """Return 1 if all of the RGB images `pixels` (N, H, W, 3) are gray."""
    is_gray = all((image[..., 1:] == image[..., :1]).all() for image in pixels)
    return 1 if is_gray else 3


def broadcast_to_rgb(pixels: np.ndarray) -> np.ndarray:
    """Broadcast pixels of shape (..., 1) or (..., 3) to shape (..., 3)."""
    return np.broadcast_to(pixels, (*pixels.shape[:-1], 3))
