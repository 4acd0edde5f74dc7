"""`python -m osrbench.steps STEP ATTEMPT_LOG`: the entry point of every step.

The planner writes the job's key, settings and paths to a file beside ATTEMPT_LOG when it submits
the job, so the command stays short and a later edit of the config cannot reach the job.
"""

import logging
import os
import sys
from pathlib import Path

from osrbench.errors import exit_on_user_error
from osrbench.files import link_file
from osrbench.steps.runner import run_job
from osrbench.storage.jobs import PlannedJob
from osrbench.storage.paths import Paths, get_job_file


def redirect_stderr(log: Path, attempt_log: Path) -> None:
    """Append to `log`, and link it as `attempt_log`, which Snakemake shows after a failure."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    link_file(log, attempt_log)


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%F %T")
    logging.getLogger("osrbench").setLevel(logging.INFO)
    with exit_on_user_error():
        attempt_log = Path(sys.argv[2])
        job = PlannedJob.model_validate_json(get_job_file(attempt_log).read_bytes())
        redirect_stderr(Paths(job.context.study_directory).get_log(job.identity.name), attempt_log)
        run_job(job)
