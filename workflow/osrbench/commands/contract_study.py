"""The small study on scikit-learn's digits that `osrbench check` examines."""

import contextlib
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from osrbench.commands.export import write_export
from osrbench.commands.planning import plan_jobs
from osrbench.commands.snakemake import PROJECT_ROOT
from osrbench.data.splits import get_labels, load_images, read_split
from osrbench.files import write_json
from osrbench.steps.runner import run_job
from osrbench.storage.jobs import PREPARE_STEP, SPLIT_STEP
from osrbench.storage.paths import Paths

PATHS = Paths("results/check")
WILDCARDS = {"benchmark": "digits", "trial": "0"}
DIGITS_PATH = PATHS.images.format(dataset="digits-all")
RECIPE_OVERRIDES = {"epochs": 5, "max_steps": 3, "batch": 16, "lr": 0.01, "shift": 1}


class ContractStudy:
    """Runs `methods` twice: on the digits, and with all test and unknown images replaced by noise.

    Snakemake plans the jobs. They run in this process, which avoids their start-up time.
    """

    def __init__(self, directory: Path, methods: list[str], variants: dict[str, Any]) -> None:
        self.real_directory, self.noise_directory = directory / "real", directory / "noise"
        recipe = yaml.safe_load((PROJECT_ROOT / "config/recipes/paper.yaml").read_bytes())
        write_json(self.real_directory / "recipes/tiny.yaml", recipe | RECIPE_OVERRIDES)
        config = {"study": "check", "benchmarks": ["digits"], "trials": 1, "recipe": "tiny"}
        config |= {"methods": methods, "variants": variants, "device": "cpu"}
        if Path("recipes").is_dir():
            shutil.copytree("recipes", self.real_directory / "recipes", dirs_exist_ok=True)
        link_user_files(self.real_directory)
        link_user_files(self.noise_directory)
        self.plan = plan_jobs(config, "--until", "score", directory=self.real_directory)
        jobs = [entry.job for entry in self.plan.values() if entry.job.identity.spec.step]
        data_jobs = [job for job in jobs if job.identity.spec.step in (PREPARE_STEP, SPLIT_STEP)]
        with contextlib.chdir(self.real_directory):
            for job in jobs:
                run_job(job)
            self.methods = sorted(path.name for path in Path(PATHS.root, "scorers").glob("*"))
        with contextlib.chdir(self.noise_directory):
            for job in data_jobs:
                run_job(job)
            replace_test_images_with_noise()
            for job in (job for job in jobs if job not in data_jobs):
                run_job(job)

    def ensure_exported(self, method: str, *, from_noise_run: bool = False) -> Path:
        """Return the directory of the method's exported model."""
        study_directory = self.noise_directory if from_noise_run else self.real_directory
        export_directory = study_directory / "results/exports" / method
        if not export_directory.exists():
            with contextlib.chdir(study_directory):
                write_export(self.plan, {"method": method, **WILDCARDS}, 0.95, export_directory)
        return export_directory

    def load_split_images(self, split_pattern: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the real pixels and the labels of a split."""
        rows = read_split(self.real_directory / split_pattern.format(**WILDCARDS))
        return load_images(rows, [self.real_directory / DIGITS_PATH]), get_labels(rows)


def link_user_files(directory: Path) -> None:
    """Link the working directory's modules and declared inputs into `directory`."""
    directory.mkdir(exist_ok=True)
    for path in Path.cwd().glob("[!.]*"):
        if path.name not in ("recipes", "results", "profiles"):
            (directory / path.name).symlink_to(path)


def replace_test_images_with_noise() -> None:
    """Overwrite every image that is not a known training or validation image."""
    patterns = PATHS.training_split, PATHS.test_split
    rows = [row for pattern in patterns for row in read_split(Path(pattern.format(**WILDCARDS)))]
    pixels = np.load(DIGITS_PATH, mmap_mode="r+")
    kept_indices = [row.row_index for row in rows if row.part in ("train", "validation")]
    indices = np.setdiff1d(np.arange(len(pixels)), kept_indices)
    pixels[indices] = np.random.default_rng(0).integers(256, size=pixels[indices].shape)
    pixels.flush()
