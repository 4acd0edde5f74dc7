"""Tests study planning by loading the Snakefile."""

import contextlib
import shlex
import shutil
import sys
from dataclasses import FrozenInstanceError
from types import SimpleNamespace

import pytest
from snakemake.api import SnakemakeApi
from snakemake.settings.types import (
    ConfigSettings,
    DeploymentMethod,
    DeploymentSettings,
    ResourceSettings,
)
from support import StudyDirectory, create_image_directory, run_command

from osrbench.code import PACKAGE
from osrbench.commands.planning import plan_jobs
from osrbench.commands.snakemake import PROJECT_ROOT
from osrbench.files import write_file
from osrbench.plan.manifest import build_manifest
from osrbench.report.results import Results, create_metrics_frame
from osrbench.report.tables.published import iter_comparisons, read_published_cells

USER_SCORERS = """
from osrbench.scorers.max_logit import MaxLogit
from osrbench.scorers.open_max import OpenMax


class WithoutFit(MaxLogit):
    pass


class DefinedFit(MaxLogit):
    def fit(self, outputs, labels):
        return {}


class InheritedFit(DefinedFit):
    pass


class InheritedBuiltinFit(OpenMax):
    pass
"""
USER_SCORER_METHODS = """
method("without-fit", training="softmax", scorer="user_scorers:WithoutFit")
method("defined-fit", training="pl", scorer="user_scorers:DefinedFit")
method("inherited-fit", training="gcpl", scorer="user_scorers:InheritedFit")
method("inherited-builtin-fit", training="slcpl", scorer="user_scorers:InheritedBuiltinFit")
"""


@pytest.fixture
def load_workflow(tmp_path, monkeypatch):
    """Return a function that loads the Snakefile in `tmp_path`, and returns its global names."""
    monkeypatch.setattr(sys, "path", list(sys.path))  # planning appends the method directories

    def load_workflow(cores=8, project_root=PROJECT_ROOT, deployment_methods=(), **config):
        with contextlib.chdir(tmp_path), SnakemakeApi() as api:
            workflow = api.workflow(
                ResourceSettings(cores=cores),
                ConfigSettings(config=config),
                deployment_settings=DeploymentSettings(frozenset(deployment_methods)),
                snakefile=project_root / "Snakefile",
            )
            return SimpleNamespace(**workflow._workflow.globals)

    return load_workflow


def test_default_study_covers_all_published_cells(load_workflow):
    results = Results(build_manifest(load_workflow().study_plan), create_metrics_frame([]), [])
    planned_cells = [comparison.published for comparison in iter_comparisons(results)]
    assert len(read_published_cells()) == 145
    assert [cell for cell in read_published_cells() if cell not in planned_cells] == []


def test_default_study_has_no_duplicate_trainings(load_workflow):
    plan = load_workflow().study_plan
    training_specs = [
        (
            plan.trainings[training].reference,
            plan.get_recipe(training, benchmark).model_dump_json(),
            plan.get_split_specs(benchmark, trial)[0].model_dump_json(),
        )
        for training, benchmark, trial in plan.models
    ]
    assert len(set(training_specs)) == len(training_specs) > 300
    assert sum(benchmark.in_papers for benchmark in plan.context.catalog.benchmarks.values()) == 12


@pytest.mark.parametrize("family", ["arpl", "random"])
def test_benchmarks_with_shared_model_have_equal_known_split(load_workflow, family):
    plan = load_workflow(splits=family).study_plan
    for benchmark in plan.context.benchmark_names:
        model_benchmark = plan.context.catalog.get_model_benchmark(benchmark)
        assert plan.get_split_specs(benchmark, 3)[0] == plan.get_split_specs(model_benchmark, 3)[0]


@pytest.mark.parametrize("methods", [["SLCPL", "GCPL"], "slcpl,gcpl", "slcpl, gcpl, slcpl"])
def test_plan_normalizes_method_and_benchmark_names(load_workflow, methods):
    plan = load_workflow(methods=methods, benchmarks="CIFAR+10", trials=1).study_plan
    assert plan.cells == (("gcpl", "cifar-plus10", 0), ("slcpl", "cifar-plus10", 0))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"methods": ["slcp"]}, "methods: 'slcp'.*Did you mean 'slcpl'"),
        ({"epoch": 5}, "'epoch'.*Did you mean 'epochs'"),
        ({"trials": 0}, "'trials'.*greater than or equal to 1"),
        ({"first_trial": -1}, "'first_trial'.*greater than or equal to 0"),
        ({"benchmarks": ["minst"]}, "Did you mean 'mnist'"),
        ({"recipe": "fats"}, "Did you mean 'fast'"),
        ({"splits": "neal"}, "no splits for TinyImageNet"),
        ({"study": "../x"}, "'study'"),
        ({"accept": 95}, "'accept'"),
        ({"sources": {"cifar100": "nonexistent"}}, "no directory nonexistent"),
        ({"variants": {"v": {"method": "slcpl", "compactnes": 1}}}, "Did you mean 'compactness'"),
        ({"variants": {"v": {"method": "openmax", "tail": "long"}}}, "'tail'.*integer"),
        ({"variants": {"v": {"method": "slcpl", "lr": -1}}}, "'lr'"),
        ({"variants": {"v": {"method": "osrci", "lr": 1}}}, "cannot change lr"),
        ({"variants": {"v": {"method": "c2ae", "needs_images": False}}}, "'needs_images' is not"),
        ({"variants": {"slcpl": {"method": "gcpl"}}}, "'slcpl' is already in use"),
        ({"tune": True}, "splits: random"),
    ],
)
def test_invalid_config_exits_with_cause(load_workflow, config, message):
    with pytest.raises(SystemExit, match=message):
        load_workflow(**config)


def test_first_trial_offsets_trials_and_keeps_their_splits(load_workflow):
    config = {"benchmarks": "mnist", "methods": "softmax"}
    full_plan = load_workflow(trials=5, **config).study_plan
    offset_plan = load_workflow(first_trial=3, trials=2, **config).study_plan
    assert offset_plan.cells == (("softmax", "mnist", 3), ("softmax", "mnist", 4))
    for trial in (3, 4):
        specs = offset_plan.get_split_specs("mnist", trial)
        assert specs == full_plan.get_split_specs("mnist", trial)
        assert specs != full_plan.get_split_specs("mnist", trial - 3)


def test_sources_override_only_named_dataset(load_workflow, tmp_path):
    directory = create_image_directory(tmp_path / "images", {"train/a": 1, "val/a": 1})
    jobs = load_workflow(benchmarks="cifar-plus10", sources={"CIFAR-100": str(directory)}).jobs

    def get_source_directory(dataset):
        return jobs.get_prepare_context(SimpleNamespace(dataset=dataset))["location"].directory

    assert get_source_directory("cifar100-train") == directory / "train"
    assert get_source_directory("cifar100-test") == directory / "val"
    assert get_source_directory("cifar10-test") is None


def test_user_method_and_variant_replace_new_builtin_methods(load_workflow, tmp_path):
    rule = 'method("slcpl-probability", training="softmax", scorer="max_logit")\n'
    write_file(tmp_path / "methods/custom.smk", rule)
    variants = {"pl-released": {"method": "gcpl-released", "compactness": 0}}
    methods = load_workflow(benchmarks="digits", variants=variants).study_plan.methods
    assert methods["slcpl-probability"].training == "softmax"
    assert methods["pl-released"].training == "gcpl-released+pl-released"


def test_benchmark_sets_training_default_and_variant_overrides_it(load_workflow):
    variants = {"plain": {"method": "c2ae", "unet": False}, "low": {"method": "c2ae", "match": 0.1}}
    jobs = load_workflow(variants=variants).jobs

    def get_settings(training, benchmark):
        wildcards = SimpleNamespace(training=training, benchmark=benchmark, trial=0)
        return jobs.get_train_settings(wildcards)["settings"]

    assert get_settings("c2ae", "cifar10") == {}
    assert get_settings("c2ae+low", "cifar10-outliers") == {"unet": True, "match": 0.1}
    assert get_settings("c2ae+plain", "cifar10-outliers") == {"unet": False}


def test_snakefile_path_may_contain_parent_references(load_workflow):
    plan = load_workflow(project_root=PROJECT_ROOT / "docs/..", benchmarks="digits").study_plan
    assert "softmax" in plan.method_names


def test_study_plan_is_immutable(load_workflow):
    plan = load_workflow(benchmarks="digits").study_plan
    with pytest.raises(FrozenInstanceError):
        plan.cells = ()
    for mapping in (plan.methods, plan.trainings):
        with pytest.raises(TypeError, match="item assignment"):
            mapping["softmax"] = None
    for sequence in (plan.cells, plan.models, plan.method_names):
        with pytest.raises(TypeError, match="item assignment"):
            sequence[0] = None


def test_training_split_is_embedded_only_if_scorer_overrides_fit(tmp_path):
    write_file(tmp_path / "methods/user_scorers.py", USER_SCORERS)
    write_file(tmp_path / "methods/user_scorers.smk", USER_SCORER_METHODS)
    config = {"benchmarks": "digits", "trials": 1, "methods": "own"}
    job_names = plan_jobs(config, "--until", "score", directory=tmp_path)
    assert {name for name in job_names if name.startswith("embed/")} == {
        *(f"embed/{training}/digits/0.test" for training in ("softmax", "pl", "gcpl", "slcpl")),
        *(f"embed/{training}/digits/0.train" for training in ("pl", "gcpl", "slcpl")),
    }


def test_user_methods_follow_builtin_methods(load_workflow, tmp_path):
    builtin_names = list(load_workflow(benchmarks="digits").study_plan.methods)
    project_root = tmp_path / "project"
    for name in ("config", "envs", "workflow/rules"):
        shutil.copytree(PROJECT_ROOT / name, project_root / name)
    shutil.copy(PROJECT_ROOT / "Snakefile", project_root)
    method_files = {
        "project-first": project_root / "workflow/rules/methods/aaa.smk",  # sorts before arpl.smk
        "project-second": project_root / "workflow/rules/methods/zzz.smk",
        "study-first": tmp_path / "methods/a.smk",
        "study-second": tmp_path / "methods/b.smk",
    }
    for name, path in reversed(method_files.items()):
        write_file(path, f'method("{name}", training="softmax", scorer="max_logit")\n')
    plan = load_workflow(project_root=project_root, benchmarks="digits", methods="all").study_plan
    assert builtin_names[0] == "softmax"
    assert list(plan.method_names) == [*builtin_names, *method_files]


@pytest.mark.parametrize(
    ("deployment_methods", "expected_prefix"),
    [
        ([], [sys.executable]),
        ([DeploymentMethod.CONDA], ["env", f"PYTHONPATH={PACKAGE.parent}", "python"]),
    ],
)
def test_step_command_uses_environment_python_only_with_conda(
    load_workflow, deployment_methods, expected_prefix
):
    workflow = load_workflow(benchmarks="digits", deployment_methods=deployment_methods)
    prefix, _, _ = workflow.RUN_STEP.partition(" -m osrbench.steps ")
    assert shlex.split(prefix) == expected_prefix


@pytest.mark.parametrize("gan", ["gan", "osrci-gan"])
def test_gan_settings_depend_only_on_recipe_length(load_workflow, gan):
    def get_train_settings(training, recipe, epochs=5):
        jobs = load_workflow(benchmarks="cifar10", recipe=recipe, epochs=epochs).jobs
        wildcards = SimpleNamespace(training=training, benchmark="cifar10", trial=0)
        return jobs.get_train_settings(wildcards)

    assert get_train_settings("softmax", "fast") != get_train_settings("softmax", "strong")
    gan_settings = get_train_settings(gan, "strong")
    assert get_train_settings(gan, "fast") == gan_settings
    assert get_train_settings(gan, "strong", epochs=6) != gan_settings


def test_tuning_uses_no_test_datasets(load_workflow):
    jobs = load_workflow(tune=True, splits="random", benchmarks="cifar10,cifar-plus10").jobs
    file_names = [path.split("/")[-1] for path in jobs.list_data_files()]
    assert file_names == ["cifar10-train.npy", "cifar100-train.npy"]


@pytest.mark.parametrize(("trials", "expected"), [(1, 8), (2, 4), (3, 2), (20, 1)])
def test_thread_count_divides_cores_among_trainings(load_workflow, trials, expected):
    workflow = load_workflow(benchmarks="mnist", methods="softmax,mls", trials=trials, device="cpu")
    assert workflow.estimator.get_thread_count(None) == expected


def test_runtime_and_memory_scale_with_job_size_and_attempt(load_workflow):
    def estimate_resources(training="softmax", benchmark="cifar10", attempt=1, **config):
        estimator = load_workflow(**config).estimator
        wildcards = SimpleNamespace(training=training, benchmark=benchmark)
        minutes = estimator.get_training_runtime(wildcards, attempt)
        return minutes, estimator.get_memory_mb(wildcards, attempt)

    minutes, memory_mb = estimate_resources()
    assert estimate_resources(attempt=2) == (2 * minutes, 2 * memory_mb)
    assert estimate_resources(epochs=5)[0] < minutes < estimate_resources("arpl-cs")[0]
    assert estimate_resources(benchmark="digits")[1] < memory_mb


def test_planning_does_not_import_torch(tmp_path):
    python, *arguments = StudyDirectory(tmp_path, methods="all").build_command("--dry-run")
    import_log = run_command([python, "-X", "importtime", *arguments], tmp_path)
    assert " osrbench.plan.study\n" in import_log
    assert " torch\n" not in import_log
