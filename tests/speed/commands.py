"""Speed cases for scorers and commands, each at a typical size and at ten times that size."""

import importlib.util
from functools import partial

import numpy as np
from PIL import Image
from timing import OSRBENCH, run_command, time_command, time_function

from osrbench.code import PACKAGE
from osrbench.code.loader import load_reference, resolve_reference
from osrbench.commands.snakemake import build_snakemake_command
from osrbench.files import write_csv

RNG = np.random.default_rng(0)


def generate_outputs(count):
    """Return random model outputs and labels, for ten classes."""
    labels = RNG.integers(10, size=count)
    widths = {"features": 128, "latent": 96, "errors": 10, "logits": 10}
    arrays = {name: RNG.random((count, width), np.float32) for name, width in widths.items()}
    arrays["logits"][np.arange(count), labels] += 5
    return {**arrays, "error": RNG.random(count)}, labels


def fit_and_score(scorer, training_outputs, labels, test_outputs):
    scorer.state = scorer.fit(training_outputs, labels)
    scorer.score(test_outputs)


def time_scorers(directory):
    for training_count, test_count in ((5_000, 2_000), (50_000, 20_000)):
        sizes = f"fit {training_count:,}, score {test_count:,}"
        training_outputs, labels = generate_outputs(training_count)
        test_outputs, _ = generate_outputs(test_count)
        for path in sorted(PACKAGE.glob("scorers/[a-z]*.py")):
            scorer = load_reference(resolve_reference(path.stem, "scorers"))(list("abcdefghij"))
            run_scorer = partial(fit_and_score, scorer, training_outputs, labels, test_outputs)
            yield f"{path.stem}: {sizes}", time_function(run_scorer)
    if importlib.util.find_spec("pytorch_ood"):
        from pytorch_ood.detector.openmax.numpy import OpenMax

        def run_reference():
            detector = OpenMax(tailsize=20, alpha=3).fit(training_outputs["logits"], labels)
            detector.predict(test_outputs["logits"])

        yield f"pytorch-ood's OpenMax: {sizes}", time_function(run_reference)


def time_metrics(directory):
    for count in (100_000, 1_000_000):
        names = np.array([*"abcdef", "unknown"])
        true, predicted = (names[RNG.integers(high, size=count)].tolist() for high in (7, 6))
        rows = zip(range(count), true, predicted, RNG.random(count).tolist(), strict=True)
        write_csv(directory / "predictions.csv", ("id", "true", "predicted", "score"), rows)
        command = [*OSRBENCH, "metrics", "predictions.csv"]
        yield f"osrbench metrics, {count:,} rows", time_command(command, directory)


def time_planning(directory):
    yield "osrbench --help", time_command([*OSRBENCH, "--help"])
    for name, config, round_count in (
        ("one trial of digits", ["benchmarks=digits", "trials=1"], 3),
        ("the paper study", [], 3),
        ("the paper study with 50 trials", ["trials=50"], 1),
    ):
        command = build_snakemake_command("--dry-run", "--config", "study=speed", *config)
        yield f"dry run, {name}", time_command(command, directory, round_count)


def build_study_command(image_count, *targets):
    config = f"study={image_count} images={image_count} recipe=fast epochs=1 trials=1 methods=mls"
    return build_snakemake_command(*targets, "--config", *config.split())


def time_images(directory):
    """Use hard links to 100 JPEG files of 500 × 375 px, which excludes disk reads."""
    for index in range(100):
        image = Image.fromarray(RNG.integers(256, size=(24, 32, 3), dtype=np.uint8))
        image.resize((500, 375)).save(directory / f"{index}.jpg")
    for count in (100, 10_000, 100_000):
        for index in range(count):
            link = directory / f"{count}/class{index % 4}/{index}.jpg"
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(directory / f"{index % 100}.jpg")

    for count in (10_000, 100_000):
        prepare, dry_run = (
            build_study_command(count, "data"),
            build_study_command(count, "data", "-n"),
        )
        yield f"prepare {count:,} photos", time_command(prepare, directory, round_count=1)
        yield f"dry run, {count:,} prepared photos", time_command(dry_run, directory, round_count=1)
    run_command(build_study_command(100), directory)
    run_command([*OSRBENCH, "export", "mls", "model"], directory)
    predict = [*OSRBENCH, "predict", "model"]
    first_result = time_command([*predict, "100000"], directory, line_count=2)
    yield "predict, first result of 100,000", first_result
    yield "predict 10,000 photos", time_command([*predict, "10000"], directory, round_count=1)


TIMING_GROUPS = {"scorers": time_scorers, "metrics": time_metrics}
if importlib.util.find_spec("snakemake"):
    TIMING_GROUPS |= {"planning": time_planning, "images": time_images}
