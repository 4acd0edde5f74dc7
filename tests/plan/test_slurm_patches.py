"""Runs the installed Slurm plugin's status check against fake `sacct` and `squeue` executables."""

import asyncio
import contextlib
import importlib
import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from osrbench.plan.slurm_patches import (
    patch_slurm_plugin,
    patch_slurm_status_command,
    patch_slurm_status_query,
)

JOB_ID = "42"
FAILING_SACCT_SCRIPT = "echo 'Slurm accounting storage is disabled' >&2; exit 1"


@pytest.fixture
def install_command(tmp_path, monkeypatch):
    """Return a function that adds a shell script to `PATH`, which excludes a real Slurm."""
    (tmp_path / "which").symlink_to(shutil.which("which"))
    monkeypatch.setenv("PATH", str(tmp_path))

    def install_command(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    install_command("sinfo", "exit 0")  # the plugin detects a cluster by this command
    install_command("squeue", f"echo '{JOB_ID}|RUNNING'")
    return install_command


@pytest.fixture
def plugin(install_command, monkeypatch):
    """Return the plugin's module. `monkeypatch` restores the patched attributes after the test."""
    module = importlib.import_module("snakemake_executor_plugin_slurm")
    for owner, name in (
        (module, "query_job_status"),
        (module, "is_query_tool_available"),
        (module.Executor, "get_status_command"),
    ):
        monkeypatch.setattr(owner, name, getattr(owner, name))
    return module


def poll_job(plugin):
    """Run one status check. Return `succeeded`, `failed`, `active` or `unreported`."""
    executor = plugin.Executor.__new__(plugin.Executor)  # `__init__` would start a polling thread
    vars(executor).update(
        workflow=SimpleNamespace(executor_settings=plugin.ExecutorSettings()),
        logger=Mock(),
        run_uuid="run",
        status_rate_limiter=contextlib.nullcontext(),
        report_job_success=Mock(),
        report_job_error=Mock(),
        _next_seconds_between_status_checks=0,
        _status_query_calls=0,
        _status_query_failures=0,
        _status_query_total_seconds=0.0,
        _status_query_min_seconds=None,
        _status_query_max_seconds=0.0,
        _status_query_cycle_rows=[],
    )
    job = SimpleNamespace(external_jobid=JOB_ID, aux={"slurm_logfile": Mock()})

    async def list_active_jobs():
        return [active_job async for active_job in executor.check_active_jobs([job])]

    if asyncio.run(list_active_jobs()):
        return "active"
    if executor.report_job_error.called:
        return "failed"
    return "succeeded" if executor.report_job_success.called else "unreported"


@pytest.mark.parametrize(
    ("state", "expected"),
    [("CANCELLED by 1000", "failed"), ("COMPLETED", "succeeded"), ("RUNNING", "active")],
)
def test_status_query_patch_truncates_job_state(plugin, install_command, state, expected):
    install_command("sacct", f"echo '{JOB_ID}|{state}'")
    patch_slurm_status_query(plugin)
    assert poll_job(plugin) == expected


def test_status_query_patch_passes_through_failed_query(plugin, install_command):
    install_command("sacct", FAILING_SACCT_SCRIPT)
    patch_slurm_status_query(plugin)
    assert asyncio.run(plugin.query_job_status("sacct", Mock())) == (None, None)


def test_unpatched_plugin_requires_status_query_patch(plugin, install_command):
    install_command("sacct", f"echo '{JOB_ID}|CANCELLED'")
    assert poll_job(plugin) == "failed"
    install_command("sacct", f"echo '{JOB_ID}|CANCELLED by 1000'")
    assert poll_job(plugin) == "active", (
        "The plugin now handles the state 'CANCELLED by UID'. "
        "Delete patch_slurm_status_query and its tests."
    )


@pytest.mark.parametrize(
    ("sacct_script", "expected"),
    [
        pytest.param(FAILING_SACCT_SCRIPT, "succeeded", id="squeue-if-sacct-fails"),
        pytest.param(None, "succeeded", id="squeue-if-sacct-is-missing"),
        pytest.param(f"echo '{JOB_ID}|RUNNING'", "active", id="sacct-by-default"),
    ],
)
def test_status_command_patch_falls_back_to_squeue(plugin, install_command, sacct_script, expected):
    install_command("squeue", f"echo '{JOB_ID}|COMPLETED'")
    if sacct_script:
        install_command("sacct", sacct_script)
    patch_slurm_status_command(plugin)
    assert poll_job(plugin) == expected


def test_unpatched_plugin_requires_status_command_patch(plugin, install_command):
    install_command("squeue", f"echo '{JOB_ID}|COMPLETED'")
    assert poll_job(plugin) == "succeeded"
    install_command("sacct", FAILING_SACCT_SCRIPT)
    assert poll_job(plugin) != "succeeded", (
        "The plugin now falls back to squeue if sacct fails. "
        "Delete patch_slurm_status_command and its tests."
    )


def test_patch_slurm_plugin_applies_both_patches(plugin, install_command):
    install_command("sacct", FAILING_SACCT_SCRIPT)
    install_command("squeue", f"echo '{JOB_ID}|CANCELLED by 1000'")
    patch_slurm_plugin()
    assert poll_job(plugin) == "failed"
