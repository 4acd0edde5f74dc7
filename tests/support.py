"""Helpers that several test modules use."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import yaml
from dataset_files import write_idx_part
from forked import TRAINING_LOG, run_forked
from PIL import Image
from sklearn.datasets import load_digits

from osrbench.commands.snakemake import PROJECT_ROOT, build_snakemake_command
from osrbench.config.recipes import Recipe
from osrbench.training import Task
from osrbench.training.random_state import RandomState
from osrbench.training.trainer import Trainer

TINY_RECIPE = {"epochs": 2, "max_steps": 4, "batch": 32, "optimizer": "sgd", "lr": 0.05}
CURRENT_DOCS = PROJECT_ROOT / "docs"
RELEASED_DOCS = Path(__file__).with_name("format1")  # the code blocks of release 519e70b


class StudyDirectory:
    """A study's working directory, with methods that edit its files and run commands in it."""

    def __init__(self, path, recipe=TINY_RECIPE, **config):
        self.path = Path(path)
        self.write_file("recipes/tiny.yaml", yaml.safe_dump(recipe))
        defaults = {"study": "s", "benchmarks": ["digits"], "trials": 1, "recipe": "tiny"}
        self.config = defaults | {"methods": ["softmax", "own"], "device": "cpu"}
        self.update_config(**config)

    @classmethod
    def open(cls, path):
        """Return an existing directory, whose `config.yaml` must be JSON."""
        study = cls.__new__(cls)
        study.path, study.config = path, json.loads((path / "config.yaml").read_text())
        return study

    @property
    def results_directory(self):
        return self.path / "results" / self.config["study"]

    def write_file(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def replace_text(self, name, before, after):
        text = (self.path / name).read_text()
        assert before in text
        self.write_file(name, text.replace(before, after))

    def update_config(self, **changes):
        self.config |= changes
        self.write_file("config.yaml", json.dumps(self.config, ensure_ascii=False))

    def copy_to(self, path):
        """Return a copy with new modification times, no hard links and no training log."""
        shutil.copytree(self.path, path, copy_function=shutil.copyfile)
        (path / TRAINING_LOG).unlink(missing_ok=True)
        return StudyDirectory.open(path)

    def build_command(self, *arguments):
        return build_snakemake_command(*arguments, "--configfile", "config.yaml")

    def run(self, *arguments, expect_success=True):
        """Run Snakemake in a subprocess, and return its output."""
        return run_command(self.build_command(*arguments), self.path, expect_success)

    def run_forked(self, *arguments, **options):
        """Like `run`, but several times faster. `forked.run_forked` describes `options`."""
        return run_forked(
            "snakemake", *self.build_command(*arguments)[3:], cwd=self.path, **options
        )

    def run_osrbench(self, *arguments, expect_success=True):
        return run_osrbench(*arguments, cwd=self.path, expect_success=expect_success)

    def run_osrbench_forked(self, *arguments, **options):
        return run_forked("osrbench", *arguments, cwd=self.path, **options)

    def list_pending_jobs(self, *arguments, **options):
        """Return the set of jobs that a run would start. See `parse_job_names`."""
        return parse_job_names(self.run_forked("--dry-run", *arguments, **options))

    def list_pending_trainings(self, *arguments, **options):
        pending_jobs = self.list_pending_jobs(*arguments, **options)
        return {name for name in pending_jobs if name.startswith("train/")}

    def list_trainings(self):
        """Return (weights hash, epoch count, name) for each training that a forked run finished."""
        path = self.path / TRAINING_LOG
        lines = path.read_text().splitlines() if path.exists() else []
        return [tuple(line.split(" ", 2)) for line in lines]

    def read_tables(self):
        names = ("metrics.csv", "tables/table1.md", "tables/table2.csv", "tables/table2.tex")
        return {name: (self.results_directory / name).read_text() for name in names}

    def read_record(self, name):
        return json.loads((self.results_directory / f"logs/{name}.json").read_text())


def parse_job_names(output):
    """Return the job names in a dry run's `output`, such as `train/softmax/digits/0`.

    A job without a log is named after its rule. The number of parsed jobs must equal Snakemake's
    total, so that a change of its output format fails instead of returning too few names.
    """
    jobs = re.findall(r"^(?:local)?(?:rule|checkpoint) (\w+):\n((?:    .*\n)+)", output, re.M)
    if "Nothing to be done" in output:
        assert jobs == [], output
        return set()
    assert set(re.findall(r"^total +(\d+)", output, re.M)) == {str(len(jobs))}, output
    names = set()
    for rule, details in jobs:
        log_match = re.search(r"^    log: .*?/logs/(.*)\.log", details, re.M)
        names.add(log_match[1] if log_match else rule)
    return names - {"all"}


def run_command(command, cwd, expect_success=True):
    """Return the combined stdout and stderr of `command`."""
    process = subprocess.run(
        command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    assert (process.returncode == 0) == expect_success, process.stdout
    return process.stdout


def run_osrbench(*arguments, cwd=None, expect_success=True):
    script = "from osrbench.cli import main; main()"
    return run_command([sys.executable, "-c", script, *map(str, arguments)], cwd, expect_success)


def read_code_blocks(path, language=r"\w+"):
    """Return the fenced blocks of a Markdown file whose language matches the regex `language`."""
    return re.findall(rf"^```{language}\n(.*?)^```", path.read_text(), re.S | re.M)


def read_documented_files(docs_directory=CURRENT_DOCS):
    """Return the example files of `add-a-method.md`, by the path in their first line."""
    blocks = read_code_blocks(docs_directory / "add-a-method.md")
    matches = (re.fullmatch(r"# ([\w/]+\.\w+)\n(.*)", block, re.S) for block in blocks)
    return dict(match.groups() for match in matches if match)


def read_released_files():
    """Return the example files of release 519e70b. Their text is fixed, so tests can edit it."""
    return read_documented_files(RELEASED_DOCS)


def run_shell_example(script, cwd):
    """Run the `cd` and `osrbench` lines of `script`, and return the output by subcommand."""
    outputs = {}
    for line in script.splitlines():
        match shlex.split(line, comments=True):
            case ["cd", directory]:
                cwd = cwd / directory
            case ["osrbench", *arguments]:
                outputs[arguments[0]] = run_forked("osrbench", *arguments, cwd=cwd)
    return outputs


def create_small_study(path, recipe=None, **config):
    """Create a study with the released examples' network `Small` and method `center-loss`."""
    study = StudyDirectory(
        path, TINY_RECIPE | {"network": "small:Small"} | (recipe or {}), **config
    )
    for name in ("methods/small.py", "methods/center_loss.py", "methods/center_loss.smk"):
        study.write_file(name, read_released_files()[name])
    return study


def load_digit_tensors(classes=3):
    """Return uint8 pixels (N, 8, 8, 3) and labels (N,) of the digits below `classes`."""
    digits = load_digits()
    is_selected = digits.target < classes
    pixels = (digits.images[is_selected] * 15.9).astype(np.uint8)[..., None].repeat(3, axis=3)
    return torch.from_numpy(pixels), torch.from_numpy(digits.target[is_selected])


def build_training(training, classes=3, size=8, channels=3, **recipe):
    """Construct the class `training` with seed 0. `recipe` overrides keys of `TINY_RECIPE`."""
    network = "osrbench.networks.classifier32:Classifier32"
    recipe = Recipe(**{"network": network, **TINY_RECIPE, **recipe})
    with RandomState(seed=0).activate():
        return training(Task(classes, size, recipe, channels=channels))


def train_on_digits(training, steps, **recipe):
    """Train on the digits 0 to 2 for `steps` steps, and return the model in evaluation mode."""
    model = build_training(training, **{"epochs": 1000, "max_steps": steps, **recipe})
    Trainer(model, *load_digit_tensors(), seed=0, name="test").train()
    return model.eval()


def create_image_directory(root, counts, side=16):
    """Write PNG files of `side` × `side` pixels. Subdirectory i of `counts` contains digit i."""
    digits = load_digits()
    for digit, (name, count) in enumerate(counts.items()):
        (root / name).mkdir(parents=True)
        for index, pixels in enumerate(digits.images[digits.target == digit][:count]):
            image = Image.fromarray((pixels * 15.9).astype(np.uint8)).resize((side, side))
            image.save(root / name / f"{index}.png")
    return root


def create_backbone(name):
    """Return a timm model whose random weights differ from those of osrbench's seeds."""
    import timm  # slow to import

    with RandomState(seed=12345).activate():
        return timm.create_model(name, zero_init_last=False).eval()


def write_hub_cache(directory, name):
    """Store `create_backbone(name)` in the layout of a Hugging Face download."""
    repository, revision = directory / f"models--timm--{name}", "0" * 40
    (repository / "snapshots" / revision).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(revision)
    weights = create_backbone(name).state_dict()
    safetensors.torch.save_file(weights, repository / "snapshots" / revision / "model.safetensors")


def write_random_mnist(data_directory, seed):
    """Write MNIST's four IDX files, with 20 random images per class in each part."""
    rng = np.random.default_rng(seed)
    for part in ("train", "t10k"):
        write_idx_part(data_directory / "MNIST/raw", part, rng, images_per_class=20)
