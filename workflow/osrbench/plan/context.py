"""The part of a study that is known before the method files are included."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from osrbench.code.fingerprints import Fingerprinter, index_script
from osrbench.code.inspection import SourceIndex
from osrbench.code.loader import add_search_paths
from osrbench.config.recipes import RecipeFile
from osrbench.config.study import parse_study_config
from osrbench.errors import StudyError
from osrbench.plan.catalog import Catalog
from osrbench.storage.paths import Paths


class StudyContext:
    """The validated config, the output paths, and the available datasets, recipes and code."""

    def __init__(self, config: dict[str, Any], project_root: Path) -> None:
        """`project_root` contains the Snakefile. The working directory adds methods and recipes."""
        self.settings = settings = parse_study_config(config)
        if settings.tune and settings.splits != "random":
            raise StudyError(f"tune=true requires `splits: random`, not '{settings.splits}'.")
        self.paths = Paths(f"results/{settings.study}")

        self.method_directories = [project_root / "workflow/rules/methods", Path.cwd() / "methods"]
        add_search_paths(self.method_directories)
        # In the order of a job's `sys.path`, which starts with the working directory.
        self.sources = SourceIndex([Path.cwd(), *self.method_directories])
        self.fingerprinter = Fingerprinter(self.sources)
        self.get_script_fingerprinter = cache(
            lambda path: Fingerprinter(index_script(path, self.sources.directories))
        )

        recipe_directories = [project_root / "config/recipes", Path("recipes")]
        self.get_recipe_file = cache(lambda name: RecipeFile(name, recipe_directories))
        self.recipe_file = self.get_recipe_file(settings.recipe)

        self.catalog = Catalog(settings)
        self.benchmark_names = self.catalog.select_benchmarks()

    def list_user_method_files(self, included_files: Iterable[Any]) -> list[Path]:
        """Return the method directories' rule files, without Snakemake's `included_files`."""
        included = {Path(x.get_path_or_uri(secret_free=True)).resolve() for x in included_files}
        return [
            path
            for directory in self.method_directories
            for path in sorted(directory.glob("[!.]*.smk"))
            if path.resolve() not in included
        ]
