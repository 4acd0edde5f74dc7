import itertools

import torch
from support import TINY_RECIPE
from torchvision.transforms import functional as TF

from osrbench.config.recipes import Recipe
from osrbench.training.augmentation import augment_batch, convert_to_input, convert_to_pixels

PIXELS = torch.randint(1, 256, (1, 8, 8, 3), generator=torch.Generator().manual_seed(0)).byte()


def sample_augmentations(**recipe_fields):
    """Return 1,000 augmented versions of `PIXELS`."""
    torch.manual_seed(0)
    rows = torch.zeros(1000, dtype=torch.long)
    return augment_batch(PIXELS, rows, Recipe(**TINY_RECIPE, **recipe_fields))


def to_byte_set(images):
    return {image.contiguous().numpy().tobytes() for image in images}


def test_random_crop_and_flip_matches_torchvision():
    padded = TF.pad(convert_to_input(PIXELS)[0], 2)
    crops = [TF.crop(padded, y, x, 8, 8) for y, x in itertools.product(range(5), repeat=2)]
    expected = to_byte_set([*crops, *map(TF.hflip, crops)])
    assert to_byte_set(sample_augmentations(shift=2, mirror=True)) == expected


def test_cutout_is_clipped_at_the_border():
    patch_areas = (sample_augmentations(cutout=3) == 0.5).all(1).sum((1, 2))
    assert set(patch_areas.tolist()) == {4, 6, 9}


def test_random_affine_transforms_half_of_the_images():
    max_errors = (sample_augmentations(warp=0.3) - convert_to_input(PIXELS)).abs().amax((1, 2, 3))
    assert 450 < (max_errors < 1e-4).sum() < 550


def test_color_jitter_varies_brightness_within_range():
    images = sample_augmentations(color=0.5)
    assert 0 <= images.min() <= images.max() <= 1
    assert images.mean((1, 2, 3)).std() > 0.1


def test_augmented_batch_is_channels_last():
    batch = sample_augmentations(shift=1, cutout=2, color=0.1, warp=0.1)
    assert batch.is_contiguous(memory_format=torch.channels_last)


def test_pixel_conversion_round_trips():
    assert (convert_to_pixels(convert_to_input(PIXELS)) == PIXELS.numpy()).all()
