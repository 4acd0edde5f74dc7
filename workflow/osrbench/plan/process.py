"""The settings of the Snakemake process, and the command that starts a step's process."""

import atexit
import gc
import shlex
import sys
from typing import Any

from osrbench.code import PACKAGE


def configure_gc() -> None:
    """Make garbage collection rare. Planning allocates millions of objects and frees few."""
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def build_step_command(workflow: Any) -> str:
    """Return the `shell` directive of every rule that runs a step."""
    python = [sys.executable]
    if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
        python = ["env", f"PYTHONPATH={PACKAGE.parent}", "python"]
    escaped_python = shlex.join(python).replace("{", "{{").replace("}", "}}")
    return escaped_python + " -m osrbench.steps {params.step} {log:q} 2>> {log:q}"
