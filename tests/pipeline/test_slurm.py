"""Tests on a Slurm cluster with a partition `gpu`. Run them with `make test-slurm`.

Each fault interrupts a training during an epoch. The results must equal an uninterrupted study's.
"""

import json
import os
import signal
import subprocess
import time

import pytest
from support import TINY_RECIPE, StudyDirectory, run_command

from osrbench.commands.snakemake import PROJECT_ROOT

pytestmark = pytest.mark.slurm

SLURM_ARGUMENTS = (
    *("--profile", str(PROJECT_ROOT / "slurm")),
    *("--slurm-init-seconds-before-status-checks", "2"),
    *("--seconds-between-status-checks", "2"),
    *("--latency-wait", "3"),
)
TRAINING_JOB = "train/pausing/digits/0"
METHOD_FILES = {
    "methods/pausing.py": '''
import os, time
from pathlib import Path

from osrbench.methods.softmax import SoftMax


class PausingSoftMax(SoftMax):
    """Blocks during the second of four epochs while the file `pause` exists."""

    def loss(self, images, labels):
        if 0.4 < self.progress < 0.45 and Path("pause").exists():
            Path("paused", os.environ["SLURM_JOB_ID"]).touch()
            while Path("pause").exists():
                time.sleep(0.2)
        return super().loss(images, labels)
''',
    "methods/pausing.smk": """
use rule train as train_pausing with:
    output: model("pausing")
    params: training="pausing:PausingSoftMax"

method("pausing", training="pausing", scorer="max_logit")
""",
}


def run_slurm_command(*command):
    return run_command(command, cwd=None).strip()


def wait_until(condition, timeout=400):
    """Return the first truthy result of `condition()`. `timeout` is in seconds."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"The condition is still false after {timeout} s."
        time.sleep(0.3)
    return result


def wait_until_stopped(job_id):
    """Wait until the job is neither running nor completing."""
    command = "squeue", "-h", "-t", "R,CG", "-o", "%A"
    wait_until(lambda: job_id not in run_slurm_command(*command).split())


class SlurmStudy(StudyDirectory):
    """A study of `PausingSoftMax`, whose Snakemake process runs in the background."""

    def __init__(self, path):
        super().__init__(
            path, TINY_RECIPE | {"epochs": 4, "max_steps": None}, methods=["own"], device="auto"
        )
        for name, text in METHOD_FILES.items():
            self.write_file(name, text)

    def start_snakemake(self):
        with (self.path / "snakemake.log").open("a") as log_file:
            self.process = subprocess.Popen(
                self.build_command(*SLURM_ARGUMENTS),
                cwd=self.path,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            )

    def run_until_paused(self):
        """Start Snakemake, and return the training's Slurm job ID once it has paused."""
        (self.path / "paused").mkdir()
        self.write_file("pause", "")
        self.start_snakemake()
        return wait_until(lambda: next((self.path / "paused").iterdir(), None)).name

    def wait_for_results(self):
        """Unpause the training, wait for Snakemake, and return the metrics and Table 2."""
        (self.path / "pause").unlink(missing_ok=True)
        assert self.process.wait(timeout=600) == 0, (self.path / "snakemake.log").read_text()
        names = ("metrics.csv", "tables/table2.md")
        return [(self.results_directory / name).read_text() for name in names]

    def read_training_log(self):
        path = self.results_directory / f"logs/{TRAINING_JOB}.log"
        return path.read_text() if path.exists() else ""


@pytest.fixture(scope="module")
def expected_results(tmp_path_factory):
    study = SlurmStudy(tmp_path_factory.mktemp("uninterrupted"))
    study.start_snakemake()
    return study.wait_for_results()


@pytest.fixture
def study(tmp_path):
    study = SlurmStudy(tmp_path / "my study")
    yield study
    if study.process.poll() is None:
        os.killpg(study.process.pid, signal.SIGINT)


def test_canceled_job_resumes(expected_results, study):
    job_id = study.run_until_paused()
    run_slurm_command("scancel", job_id)
    wait_until_stopped(job_id)
    assert study.wait_for_results() == expected_results
    assert "Resuming" in study.read_training_log()


def test_requeued_job_resumes(expected_results, study):
    job_id = study.run_until_paused()
    run_slurm_command("scontrol", "requeue", job_id)
    wait_until_stopped(job_id)
    # Slurm delays a requeued job by two minutes, and fails it if it restarts in the same second.
    time.sleep(2)
    run_slurm_command("scontrol", "update", f"JobId={job_id}", "StartTime=now")
    assert study.wait_for_results() == expected_results
    assert "Resuming" in study.read_training_log()
    assert study.read_record(TRAINING_JOB)["slurm_job"] == job_id


def test_timed_out_job_resumes_with_doubled_time_limit(expected_results, study):
    job_id = study.run_until_paused()
    run_slurm_command("scontrol", "update", f"JobId={job_id}", "TimeLimit=1")
    wait_until_stopped(job_id)
    assert study.wait_for_results() == expected_results
    assert "Resuming" in study.read_training_log()
    assert "TIMEOUT" in (study.path / "snakemake.log").read_text()
    retry_job_id = study.read_record(TRAINING_JOB)["slurm_job"]
    assert "TimeLimit=00:20:00" in run_slurm_command("scontrol", "show", "job", retry_job_id)


def test_restarted_snakemake_waits_for_running_job(expected_results, study):
    study.run_until_paused()
    os.killpg(study.process.pid, signal.SIGKILL)
    study.process.wait()
    study.start_snakemake()
    wait_until(lambda: "Waiting for another" in study.read_training_log())
    assert study.wait_for_results() == expected_results
    assert study.read_training_log().count("epoch 2 of") == 1


def test_truncated_checkpoint_restarts_training(expected_results, study):
    job_id = study.run_until_paused()
    (checkpoint_path,) = study.results_directory.glob("checkpoints/*.pt")
    checkpoint_path.write_bytes(checkpoint_path.read_bytes()[:100_000])
    run_slurm_command("scancel", job_id)
    wait_until_stopped(job_id)
    assert study.wait_for_results() == expected_results
    assert "is corrupt" in study.read_training_log()


def test_demo_requests_gpu_only_for_gpu_rules(tmp_path):
    study = StudyDirectory(tmp_path)
    study.write_file("config.yaml", (PROJECT_ROOT / "config/demo.yaml").read_text())
    study.run(*SLURM_ARGUMENTS)
    assert "missing" not in (tmp_path / "results/demo/tables/table2.md").read_text()
    log_directory, submitted_rules = tmp_path / "results/demo/logs", set()
    for path in log_directory.glob("*/**/*.json"):
        if job_id := json.loads(path.read_text())["slurm_job"]:
            rule = path.relative_to(log_directory).parts[0]
            submitted_rules.add(rule)
            request = run_slurm_command("sacct", "-j", job_id, "-XnP", "--format=Partition,ReqTRES")
            assert request.startswith("gpu|") == ("gres/gpu=1" in request) == (rule != "select")
    assert submitted_rules == {"train", "generate", "select", "embed"}
