"""Table captions and notes: the protocol, the trial count, and caveats about the results."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from osrbench.data.datasets import DATASETS
from osrbench.report.results import Results
from osrbench.storage.manifest import PlannedMethod

# A variant that overrides one of these has another network or step count, and is marked with ‡.
MARKED_RECIPE_KEYS = {
    "recipe",
    "network",
    "pretrained",
    "frozen",
    "epochs",
    "min_steps",
    "max_steps",
    "batch",
}


def format_row_label(method: PlannedMethod) -> str:
    is_marked = MARKED_RECIPE_KEYS & method.recipe_overrides.keys()
    return f"{method.label} ‡" if is_marked else method.label


def describe_recipe(results: Results) -> str:
    settings = results.manifest.settings
    text = f"Recipe {settings.recipe}"
    if settings.epochs:
        prefix = "shortened to" if results.manifest.shortened else "with"
        text += f", {prefix} {settings.epochs} epoch{'s' * (settings.epochs > 1)}"
    return text


def describe_protocol(results: Results) -> str:
    settings, text = results.manifest.settings, describe_recipe(results)
    if settings.tune:
        return f"{text}; for tuning, on training images and random splits."
    if any(benchmark.split_name for benchmark in results.manifest.benchmarks.values()):
        text += f"; {settings.splits} splits"
    return f"{text}."


def describe_trial_counts(results: Results, benchmarks: Sequence[str]) -> str:
    counts = {
        count
        for (_, benchmark), count in results.planned_trial_counts.items()
        if benchmark in benchmarks
    }
    if counts == {1}:
        return "One trial."
    return f"Mean ± sample standard deviation over {' or '.join(map(str, sorted(counts)))} trials."


def iter_caveats(results: Results, benchmarks: Sequence[str]) -> Iterator[str]:
    manifest = results.manifest
    cells = [cell for cell in manifest.cells if cell.benchmark in benchmarks]
    if missing_count := sum(cell.key not in results.finished_cells for cell in cells):
        yield (
            f"Partial: {missing_count} of {len(cells)} runs failed or have not finished. "
            "† marks a mean with missing trials."
        )
    yield from iter_dataset_caveats(results, benchmarks)
    if any(results.group_by_backbone(*benchmarks)):
        yield "Pretraining data may include unknown classes, so those rows are ranked separately."
    for method in (manifest.methods[name] for name in results.list_methods(*benchmarks)):
        if overrides := ", ".join(f"{key}={x}" for key, x in method.recipe_overrides.items()):
            yield f"{format_row_label(method)} departs from the recipe: {overrides}."
    for benchmark in benchmarks:
        label = manifest.benchmarks[benchmark].label
        known_classes = results.get_known_classes(benchmark)
        for description in describe_repeated_splits(known_classes):
            yield f"{label}: {description}"
        near_chance_labels = [
            manifest.methods[method].label
            for method in results.list_methods(benchmark)
            if is_near_chance(
                results.get_values(method, benchmark, "accuracy").min(), known_classes
            )
        ]
        if near_chance_labels:
            yield f"{label}: accuracy is near chance for {', '.join(near_chance_labels)}."


def list_method_notes(results: Results, benchmarks: Sequence[str]) -> list[str]:
    methods = (results.manifest.methods[name] for name in results.list_methods(*benchmarks))
    return list(dict.fromkeys(method.note for method in methods if method.note))


def iter_dataset_caveats(results: Results, benchmarks: Sequence[str]) -> Iterator[str]:
    manifest = results.manifest
    used = {dataset for name in benchmarks for dataset in manifest.benchmarks[name].datasets}
    if labels := [DATASETS[name].label for name in manifest.unavailable_datasets if name in used]:
        yield (
            f"Unavailable data: {', '.join(labels)}. Run the study again with that data to fill in "
            "the missing cells."
        )


def describe_repeated_splits(known_classes: dict[int, list[str]]) -> Iterator[str]:
    """Describe each group of trials that have the same known classes, unless all trials do."""
    if len(set(map(tuple, known_classes.values()))) == 1:
        return
    groups: dict[frozenset[str], list[int]] = {}
    for trial in sorted(known_classes):
        groups.setdefault(frozenset(known_classes[trial]), []).append(trial)
    for *others, last in groups.values():
        if others:
            is_reordered = any(known_classes[trial] != known_classes[last] for trial in others)
            suffix = " in another order" if is_reordered else ""
            trials = f"{', '.join(map(str, others))} and {last}"
            yield f"trials {trials} have the same known classes{suffix}."


def is_near_chance(accuracy: float, known_classes: dict[int, list[str]]) -> bool:
    """Return whether the chance-corrected accuracy is below 0.2. NaN gives False."""
    if not known_classes:
        return False
    chance = fmean(1 / len(classes) for classes in known_classes.values())
    return accuracy < chance + (1 - chance) / 5
