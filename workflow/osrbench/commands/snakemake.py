"""Builds the Snakemake command line, for a run from any working directory."""

import sys
from pathlib import Path

from osrbench.code import PACKAGE

# The directory of the Snakefile, rules, config and profiles. A wheel has it inside the package.
PROJECT_ROOT = PACKAGE / "project" if (PACKAGE / "project").exists() else PACKAGE.parents[1]


def build_snakemake_command(*arguments: str | Path) -> list[str]:
    snakefile = str(PROJECT_ROOT / "Snakefile")
    return [sys.executable, "-m", "snakemake", "--snakefile", snakefile, *map(str, arguments)]
