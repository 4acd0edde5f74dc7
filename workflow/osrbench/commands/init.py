"""`osrbench init`: creates a study directory."""

import importlib.util
import json
import shutil
from pathlib import Path

from osrbench.commands.snakemake import PROJECT_ROOT
from osrbench.config.study import StudyConfig
from osrbench.errors import StudyError
from osrbench.files import write_file
from osrbench.plan.catalog import Catalog

CONFIG_TEMPLATE = """\
# Compares open-set methods on your images. Start it with `osrbench run`.
study: images # the results are written to results/images/
images: {images} # one subdirectory per class
{unknown} # images to reject; without them, each trial holds out some classes

recipe: {recipe} # fast or strong train from scratch; frozen or finetune need the extra `pretrained`
size: {size} # each image is resized to size × size pixels
mirror: false # random horizontal flips; suitable for most photos, but not for text or symbols

methods: [softmax, mls, openmax, knn, slcpl, own] # `own` selects those that you add in methods/
accept: 0.95 # the fraction of known images that the threshold should accept
"""


def create_study_directory(directory: Path, images: Path | None, unknown: Path | None) -> None:
    """Write a config for `images`, or the demo's config if it is None."""
    config_path = directory / "config.yaml"
    if config_path.exists():
        raise StudyError(f"{config_path} already exists, and was not modified.")
    if unknown and not images:
        raise StudyError("--unknown requires --images, the directory of the known classes.")
    if images:
        write_file(config_path, format_config(images, unknown))
    else:
        write_file(config_path, (PROJECT_ROOT / "config/demo.yaml").read_bytes())
    (directory / "methods").mkdir(exist_ok=True)
    if not (directory / "slurm").exists():
        shutil.copytree(PROJECT_ROOT / "profiles/slurm", directory / "slurm")


def quote_path(path: Path) -> str:
    return json.dumps(str(path.resolve()), ensure_ascii=False)


def format_config(images: Path, unknown: Path | None) -> str:
    Catalog(StudyConfig(images=images, unknown=unknown))  # validates both directories
    has_timm = importlib.util.find_spec("timm")
    return CONFIG_TEMPLATE.format(
        images=quote_path(images),
        unknown=f"unknown: {quote_path(unknown)}" if unknown else "# unknown: DIRECTORY",
        recipe="frozen" if has_timm else "fast",
        size=224 if has_timm else 32,
    )
