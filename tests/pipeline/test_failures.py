"""Failed jobs, interrupted runs and invalid configs."""

import os
import re
import signal
import subprocess
import time

from support import TINY_RECIPE, StudyDirectory, create_image_directory

MODEL_PATH = "results/s/models/softmax/digits/0.safetensors"


def test_nan_loss_fails_one_cell_and_tables_mark_it_missing(tmp_path):
    study = StudyDirectory(tmp_path, variants={"diverging": {"method": "softmax", "lr": 1e38}})
    output = study.run(expect_success=False)
    assert "Traceback" not in output
    assert output.count("the loss is nan") == 2  # in the job's log and in the final status
    status = study.run_osrbench_forked("status")
    assert "1 done, 0 running, 1 failed, 0 missing" in status
    assert "logs/train/softmax+diverging/digits/0.log" in status
    assert "diverging on digits, trial 0, classifier epoch 1 of 1: the loss is nan" in status
    rows = (study.results_directory / "tables/table2.csv").read_text().splitlines()
    assert float(rows[1].removeprefix("SoftMax,")) > 0
    assert rows[2] == "diverging,missing"
    assert "train/softmax+diverging/digits/0" in study.list_pending_jobs()


def test_running_study_rejects_second_run_and_resumes_after_kill(tmp_path):
    recipe = TINY_RECIPE | {"epochs": 4, "max_steps": None}
    uninterrupted, interrupted = (StudyDirectory(tmp_path / name, recipe) for name in ("a", "b"))
    uninterrupted.run_forked(MODEL_PATH)
    process = subprocess.Popen(
        interrupted.build_command("--cores", "1"), cwd=interrupted.path, start_new_session=True
    )
    try:
        while not list(interrupted.results_directory.glob("checkpoints/[!.]*.pt")):
            assert process.poll() is None
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGSTOP)
        assert "1 running" in interrupted.run_osrbench_forked("status")
        output = interrupted.run("--config", "epochs=9", expect_success=False)
        assert "Another Snakemake is running" in output
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert "was killed" in interrupted.run_osrbench("status")
    interrupted.run(MODEL_PATH, "--cores", "1")
    log = (interrupted.results_directory / "logs/train/softmax/digits/0.log").read_text()
    assert log.index("epoch 1 of 4") < log.index("Resuming") < log.index("epoch 4 of 4")
    expected = (uninterrupted.path / MODEL_PATH).read_bytes()
    assert (interrupted.path / MODEL_PATH).read_bytes() == expected


def test_prepare_jobs_run_before_other_jobs(tmp_path):
    create_image_directory(tmp_path / "photos", dict.fromkeys("abc", 40))
    study = StudyDirectory(tmp_path, images="photos", benchmarks=["digits", "images"], size=8)
    output = study.run_forked("--until", "split")
    assert re.findall(r"rule (\w+):", output)[:2] == ["prepare", "prepare"]


def test_unknown_config_key_fails_without_traceback(tmp_path):
    output = StudyDirectory(tmp_path, epoch=5).run(expect_success=False)
    assert "Error: config key: 'epoch'" in output
    assert "Traceback" not in output


def test_split_rejects_too_few_validation_images(tmp_path):
    study = StudyDirectory(tmp_path, accept=0.999)
    output = study.run("results/s/splits/digits/0.test.csv", expect_success=False)
    assert "accept=0.999 needs at least 999 known validation images" in output


def test_non_ascii_study_name_fails_in_ascii_locale(tmp_path, monkeypatch):
    study = StudyDirectory(tmp_path, study="étude")
    monkeypatch.setenv("LC_ALL", "C")
    monkeypatch.setenv("PYTHONUTF8", "0")
    output = study.run("--dry-run", expect_success=False)
    assert "'study': expected ascii, as the locale is not UTF-8" in output
    assert "Traceback" not in output
