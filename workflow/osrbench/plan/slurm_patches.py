"""Workarounds for two bugs in Snakemake's Slurm plugin 2.8, each of which makes it poll forever.

For each one, a test in `tests/plan/test_slurm_patches.py` fails once the plugin is fixed.
"""

import subprocess
from typing import Any


def patch_slurm_status_query(plugin: Any) -> None:
    """Truncate a job state such as `CANCELLED by 1000`, which the plugin treats as running."""
    query_job_status = plugin.query_job_status

    async def query_truncated_status(*arguments: Any) -> Any:
        states, duration = await query_job_status(*arguments)
        return states and {job: state.partition(" ")[0] for job, state in states.items()}, duration

    plugin.query_job_status = query_truncated_status


def patch_slurm_status_command(plugin: Any) -> None:
    """Use `squeue` if `sacct` is installed but fails, as it does when accounting is disabled."""
    is_installed = plugin.is_query_tool_available
    if is_installed("sacct") and subprocess.run(["sacct", "-X"], capture_output=True).returncode:
        plugin.is_query_tool_available = lambda tool: tool != "sacct" and is_installed(tool)
        plugin.Executor.get_status_command = lambda executor: "squeue"


def patch_slurm_plugin() -> None:
    import snakemake_executor_plugin_slurm as plugin

    patch_slurm_status_query(plugin)
    patch_slurm_status_command(plugin)
