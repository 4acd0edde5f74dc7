"""Runs Snakemake, `osrbench` or a script in a fork of a server that has the libraries imported.

Steps run inside that fork too, so no job imports torch. Each run imports osrbench itself again.
`StudyDirectory.run` and `run_osrbench` in `support.py` test the real subprocesses.
"""

import hashlib
import itertools
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from multiprocessing.pool import ThreadPool
from pathlib import Path

KILLED_EXIT_CODE = 137
TRAINING_LOG = "trainings.log"  # a line per finished training: weights hash, epoch count and name

FORKSERVER_CONTEXT = multiprocessing.get_context("forkserver")
FORKSERVER_CONTEXT.set_forkserver_preload(
    [
        *("torch", "torch._dynamo", "safetensors.torch", "matplotlib.figure", "pandas", "typer"),
        *("sklearn.datasets", "scipy.special", "scipy.stats", "pydantic.main"),
        *("snakemake.cli", "snakemake.api"),
    ]
)


def patch_step_execution():
    """Run each step by a function call instead of its shell command."""
    from snakemake.executors import local

    run_rule = local.run_wrapper

    def run_step(rule, *arguments):
        if "osrbench.steps" not in (rule.shellcmd or ""):
            return run_rule(rule, *arguments)
        from snakemake.exceptions import RuleException

        from osrbench.steps.runner import run_job
        from osrbench.storage.jobs import PlannedJob
        from osrbench.storage.paths import get_job_file

        log_paths = arguments[6]
        job = PlannedJob.model_validate_json(get_job_file(log_paths[0]).read_bytes())
        try:
            run_job(job)
        except Exception as error:
            raise RuleException(repr(error), rule=rule) from error

    local.run_wrapper = run_step


def patch_trainer():
    """Append a line to `TRAINING_LOG` after each training that ran at least one epoch."""
    from osrbench.training.trainer import Trainer

    train, finish_epoch, epoch_losses = Trainer.train, Trainer.finish_epoch, []

    def record_epoch(trainer, loss):
        epoch_losses.append(loss)
        finish_epoch(trainer, loss)

    def train_and_log(trainer):
        epoch_losses.clear()
        train(trainer)
        if epoch_losses:
            arrays = (x.detach().contiguous().numpy() for x in trainer.model.parameters())
            weights_hash = hashlib.sha256(b"".join(x.tobytes() for x in arrays)).hexdigest()
            with Path(TRAINING_LOG).open("a") as file:
                print(weights_hash, len(epoch_losses), trainer.name, file=file)

    Trainer.train, Trainer.finish_epoch = train_and_log, record_epoch


def restrict_rendering(rendered_files):
    """Write placeholders instead of PNG and PDF files, except for `rendered_files`."""
    from matplotlib.figure import Figure

    render = Figure.savefig

    def save_figure(figure, temporary_path, **options):
        if any(temporary_path.name.endswith(name) for name in rendered_files):
            render(figure, temporary_path, **options)
        else:
            temporary_path.write_bytes(b"figure")

    Figure.savefig = save_figure


def kill_before_write(write_index):
    """Exit before the write with this 0-based index. Each atomic write ends in `Path.replace`."""
    replace, counter = Path.replace, itertools.count()
    Path.replace = lambda *paths: (
        os._exit(KILLED_EXIT_CODE) if next(counter) == write_index else replace(*paths)
    )


def configure_process(directory, environment, stdout_path=None, stderr_path=None):
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate((stdout_path, stderr_path), start=1):
        if path:
            with Path(path).open("a") as file:
                os.dup2(file.fileno(), descriptor)


def run_snakemake(arguments):
    """Use one core, because the steps share this process."""
    from snakemake.cli import main

    patch_step_execution()
    patch_trainer()
    sys.argv = ["snakemake", *arguments, "--cores", "1"]
    main()


def fork_snakemake(command, *, cwd=".", env=None, capture_output=False, text=False):
    """Replace `subprocess.run` for a `command` that starts with `python -m snakemake`."""
    with tempfile.NamedTemporaryFile("r") as stdout, tempfile.NamedTemporaryFile("r") as stderr:
        output_paths = (stdout.name, stderr.name) if capture_output else ()

        def run_target():
            configure_process(cwd or ".", dict(env or os.environ), *output_paths)
            run_snakemake(command[3:])

        process = multiprocessing.get_context("fork").Process(target=run_target)
        process.start()
        process.join()
        return subprocess.CompletedProcess(command, process.exitcode, stdout.read(), stderr.read())


def run_osrbench(arguments):
    """Run the `osrbench` command, with a fork for each Snakemake process that it starts."""
    from osrbench.cli import main

    run_subprocess = subprocess.run

    def dispatch_command(command, **options):
        is_snakemake = command[1:3] == ["-m", "snakemake"]
        return (fork_snakemake if is_snakemake else run_subprocess)(command, **options)

    subprocess.run = dispatch_command
    sys.argv = ["osrbench", *arguments]
    main()


def run_script(arguments):
    """Run a Python file. osrbench has not been imported when it starts."""
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


def run_child(program, arguments, process_options, package_root, kill_at_write, rendered_files):
    import torch

    configure_process(*process_options)
    sys.path[:0] = [str(package_root)] if package_root else []
    sys.dont_write_bytecode = True  # an edit within one second may keep a file's size and mtime
    torch.set_num_threads(1)
    # A process pool in `prepare` would start another fork server, which imports torch again.
    multiprocessing.Pool = ThreadPool
    restrict_rendering(rendered_files)
    kill_before_write(kill_at_write)
    runners = {"snakemake": run_snakemake, "osrbench": run_osrbench, "python": run_script}
    runners[program](list(map(str, arguments)))


def run_forked(
    program,
    *arguments,
    cwd,
    expect_success=True,
    package_root=None,
    kill_at_write=None,
    rendered_files=(),
):
    """Return the combined stdout and stderr, or None if `kill_at_write` killed the process.

    Args:
        program: "snakemake", "osrbench" or "python".
        package_root: A directory with a copy of the package, which is imported instead.
        kill_at_write: The number of atomic writes that succeed before the process exits.
        rendered_files: The file names of the figures to render. The others are placeholders.
    """
    with tempfile.NamedTemporaryFile("r") as output_file:
        process_options = cwd, dict(os.environ), output_file.name, output_file.name
        options = process_options, package_root, kill_at_write, rendered_files
        process = FORKSERVER_CONTEXT.Process(target=run_child, args=(program, arguments, *options))
        process.start()
        process.join()
        output = output_file.read()
    if kill_at_write is not None and process.exitcode == KILLED_EXIT_CODE:
        return None
    assert (process.exitcode == 0) == expect_success, output
    return output
