from pathlib import Path

import pytest

from osrbench.config.study import StudyConfig
from osrbench.data.benchmarks import load_benchmarks
from osrbench.errors import StudyError
from osrbench.report.merge import merge_results
from osrbench.report.results import Results, create_metrics_frame
from osrbench.report.tables.costs import build_cost_table
from osrbench.report.tables.formats import BoldCell
from osrbench.report.tables.paper import build_paper_tables
from osrbench.report.tables.published import build_published_table
from osrbench.report.writer import write_report
from osrbench.storage.jobs import SPLIT_STEP, JobRecord, JobSpec
from osrbench.storage.manifest import Manifest, PlannedCell, PlannedMethod

TRIAL_VALUES = dict(enumerate([0.80, 0.82, 0.84, 0.86, 0.88]))
SPECIAL_CHARACTER_LABEL = "=a_b & <i> | 100%"


def create_results(
    values_by_method, trials=range(5), known_classes=None, pretrained_methods=(), **settings
):
    """Return results on CIFAR-10. `values_by_method` holds the accuracy and AUROC by trial.

    Each method's name is also its label and its published name.
    """
    job_names = {trial: f"split/cifar10/{trial}.test" for trial in trials}
    manifest = Manifest(
        settings=StudyConfig(**settings),
        shortened="epochs" in settings,
        benchmarks={"cifar10": load_benchmarks()["cifar10"]},
        methods={
            method: PlannedMethod(
                label=method,
                published=method,
                departure=None,
                pretrained="r18" if method in pretrained_methods else None,
            )
            for method in values_by_method
        },
        figures={},
        cells=[
            PlannedCell(method=method, benchmark="cifar10", trial=trial, jobs={job_name: "x"})
            for method in values_by_method
            for trial, job_name in job_names.items()
        ],
    )
    metrics = create_metrics_frame(
        {
            "benchmark": "cifar10",
            "unknowns": "all",
            "method": method,
            "trial": trial,
            "metric": metric,
            "value": value,
        }
        for method, values in values_by_method.items()
        for trial, value in values.items()
        for metric in ("accuracy", "auroc")
    )
    jobs = [
        JobRecord(
            name=job_name,
            key="x",
            state="done",
            spec=JobSpec(step=SPLIT_STEP),
            wildcards={"benchmark": "cifar10", "trial": trial},
            result={
                "known": list((known_classes or {}).get(trial, "abcdef")),
                "device": f"gpu{trial}",
            },
        )
        for trial, job_name in job_names.items()
    ]
    return Results(manifest, metrics, jobs)


def build_accuracy_table(results):
    return next(build_paper_tables(results))


@pytest.mark.parametrize(("values", "expected"), [(TRIAL_VALUES, "84.0 ± 3.2"), ({0: 0.8}, "80.0")])
def test_cell_shows_mean_and_sample_standard_deviation(values, expected):
    table = build_accuracy_table(create_results({"a": values}, trials=list(values)))
    assert table.panels[""] == [["a", expected]]


def test_table_notes_group_trials_with_equal_known_classes():
    known_classes = dict(enumerate(["ab", "cd", "ab", "ef", "ab"]))
    table = build_accuracy_table(create_results({"a": TRIAL_VALUES}, known_classes=known_classes))
    assert table.notes == ["CIFAR10: trials 0, 2 and 4 have the same known classes."]


def test_table_marks_missing_trials():
    table = build_accuracy_table(create_results({"a": TRIAL_VALUES, "b": {0: 0.9}, "c": {}}))
    assert table.panels[""] == [["a", "84.0 ± 3.2"], ["b", "90.0 †"], ["c", "missing"]]
    assert "Partial: 9 of 15" in table.to_markdown()


def test_table_caption_and_notes_state_caveats():
    results = create_results(
        {"a": TRIAL_VALUES, "b": {0: 0.2}}, range(2), known_classes={1: "fedcba"}, epochs=2
    )
    text = build_accuracy_table(results).to_markdown()
    assert "shortened to 2 epochs; arpl splits" in text
    assert "trials 0 and 1 have the same known classes in another order" in text
    assert "near chance for b." in text


def test_table_groups_rows_by_backbone():
    results = create_results({"a": {0: 0.9}, "b": {0: 0.8}}, range(1), pretrained_methods=["a"])
    table = build_accuracy_table(results)
    assert table.panels == {"": [["b", "80.0"]], "Pretrained r18": [["a", "90.0"]]}
    assert table.to_latex().count(r"\textbf") == 2


@pytest.mark.parametrize(
    ("accuracies", "expected_methods"),
    [
        pytest.param([0.9, 0.8, 0.9], ["a", "c"], id="exact-tie"),
        pytest.param([0.9004, 0.8996, 0.8994], ["a", "b"], id="tie-after-rounding"),
        pytest.param([0.8, 0.901, 0.9], ["b"], id="no-tie"),
        pytest.param([0, 0, 0], [], id="all-zero"),
    ],
)
def test_table_bolds_every_highest_displayed_mean(accuracies, expected_methods):
    values = {method: {0: accuracy} for method, accuracy in zip("abc", accuracies, strict=True)}
    table = build_accuracy_table(create_results(values | {"unfinished": {}}, range(1)))
    bold_methods = [method for method, cell in table.panels[""] if isinstance(cell, BoldCell)]
    assert bold_methods == expected_methods
    assert table.to_latex().count(r"\textbf") == len(expected_methods)


def test_published_table_compares_values_and_protocol():
    results = create_results({"SoftMax": TRIAL_VALUES, "SLCPL": TRIAL_VALUES})
    rows = build_published_table(results).panels[""]
    assert rows[-2][4:] == ["84.0 ± 3.2", "67.7 ± 3.8", "+16.3", "no: quoted from another protocol"]
    assert rows[-1][4:] == ["84.0 ± 3.2", "86.1 ± 1.4", "-2.1", "yes"]
    shortened_table = build_published_table(create_results({"SLCPL": TRIAL_VALUES}, epochs=2))
    assert shortened_table.panels[""][-1][-1] == "no: 2 epochs"


def test_report_escapes_labels_in_every_format(tmp_path):
    write_report(create_results({SPECIAL_CHARACTER_LABEL: TRIAL_VALUES}), tmp_path)
    markdown, csv, latex = (
        (tmp_path / f"tables/table2.{suffix}").read_text() for suffix in ("md", "csv", "tex")
    )
    assert r"=a\_b \& \<i\> \| 100%" in markdown
    assert f"\n'{SPECIAL_CHARACTER_LABEL}," in csv
    latex_label = r"=a\_b \& \textless{}i\textgreater{} \textbar{} 100\%"
    assert latex_label + r" & \textbf{84.0 $\pm$ 3.2}" in latex
    html = (tmp_path / "report.html").read_text()
    assert "=a_b &amp; &lt;i&gt;" in html
    assert "<i>" not in html


def test_cost_table_lists_devices_only_if_they_differ():
    results = create_results({"a": {0: 0.8, 1: 0.8}, "b": {1: 0.9}}, range(2))
    for job, seconds in zip(results.jobs, (10, 30), strict=True):
        job.result["training_seconds"] = seconds
    assert build_cost_table(results).panels[""] == [["a", "20 (gpu0; gpu1)"], ["b", "30 (gpu1)"]]
    results.jobs[1].result["device"] = "gpu0"
    assert build_cost_table(results).panels[""] == [["a", "20"], ["b", "30"]]


def test_merge_combines_trials_from_summaries_and_keeps_devices(tmp_path):
    for study_name, trials in (("first", [0, 1, 2]), ("second", [2, 3, 4])):
        results = create_results({"a": {trial: TRIAL_VALUES[trial] for trial in trials}}, trials)
        results.manifest.write(tmp_path / study_name)
        results.write_summaries(tmp_path / study_name)
    merged = merge_results({path: Results.read(path) for path in sorted(tmp_path.iterdir())})
    expected_table = build_accuracy_table(create_results({"a": TRIAL_VALUES}))
    assert build_accuracy_table(merged).to_markdown() == expected_table.to_markdown()
    assert [job.result["device"] for job in merged.jobs] == [f"gpu{trial}" for trial in range(5)]


def test_merge_marks_method_with_missing_trial():
    studies = {
        Path("first"): create_results({"a": {0: 0.8}, "b": {0: 0.9}}, [0]),
        Path("second"): create_results({"a": {1: 0.8}}, [1]),
    }
    table = build_accuracy_table(merge_results(studies))
    assert table.panels[""] == [["a", "80.0 ± 0.0"], ["b", "90.0 †"]]


@pytest.mark.parametrize(
    ("key", "value"), [("splits", "neal"), ("recipe", "fast"), ("epochs", 3), ("seed", 1)]
)
def test_merge_rejects_different_settings(key, value):
    studies = {
        Path("first"): create_results({"a": TRIAL_VALUES}),
        Path("second"): create_results({"a": TRIAL_VALUES}, **{key: value}),
    }
    with pytest.raises(StudyError, match=f"Cannot merge: {key} is"):
        merge_results(studies)


def test_published_method_near_chance_is_marked_not_reproduced():
    results = create_results(
        {"RPL": {0: 0.55, 1: 0.6}, "SoftMax": {0: 0.55, 1: 0.7}}, trials=[0, 1]
    )
    expected = ["RPL: not reproduced. Its AUROC is below 60 on CIFAR10."]
    accuracy_table, auroc_table = build_paper_tables(results)
    assert accuracy_table.notes == []
    assert auroc_table.notes == build_published_table(results).notes == expected


def test_published_table_lists_released_form_first_and_all_differences():
    results = create_results({"equations": TRIAL_VALUES, "released": TRIAL_VALUES})
    for name, departure in (("equations", "other loss"), ("released", None)):
        fields = {"published": "GCPL", "departure": departure, "pretrained": None}
        results.manifest.methods[name] = PlannedMethod(label=name, **fields)
    rows = [row for row in build_published_table(results).panels[""] if row[0] == "2"]
    assert [(row[1], row[-1]) for row in rows] == [
        ("released", "no: quoted from another protocol"),
        ("equations", "no: quoted from another protocol; other loss"),
    ]
