"""Every path in a study's directory. The attributes are Snakemake patterns."""

from pathlib import Path

TRIAL = "{benchmark}/{trial}"
PLAN_FILE_VARIABLE = "OSRBENCH_PLAN_FILE"  # names the file to which a dry run writes its jobs


class Paths:
    def __init__(self, directory: Path | str) -> None:
        self.root = root = str(directory)
        self.images = f"{root}/datasets/{{dataset}}.npy"
        self.index = f"{root}/datasets/{{dataset}}.json"
        self.backbone = f"{root}/backbones/{{backbone}}.safetensors"
        self.features = f"{root}/features/{{backbone}}/{{dataset}}.npy"
        self.split = f"{root}/splits/{TRIAL}.{{side}}.csv"
        self.training_split = self.split.replace("{side}", "train")
        self.test_split = self.split.replace("{side}", "test")
        self.model = f"{root}/models/{{training}}/{TRIAL}.safetensors"
        self.outputs = f"{root}/outputs/{{training}}/{TRIAL}.{{side}}.npz"
        self.scorer = f"{root}/scorers/{{method}}/{TRIAL}.npz"
        self.predictions = f"{root}/predictions/{{method}}/{TRIAL}.csv"
        self.measures = f"{root}/measures/{{method}}/{TRIAL}.csv"
        self.metrics = f"{root}/metrics.csv"
        self.job_summary = f"{root}/jobs.jsonl"
        self.report = f"{root}/report.html"
        # Snakemake deletes a rule's `log` before each attempt, so that is only a link to the log.
        self.attempt_log_prefix = f"{root}/.attempt/logs/"

        self.manifest = Path(root, "study.json")
        self.tables = Path(root, "tables")
        self.figures = Path(root, "figures")
        self.weights = Path(root, "weights")
        self.checkpoints = Path(root, "checkpoints")
        self.logs = Path(root, "logs")
        self.trained_keys = self.logs / "trained"
        self.invocation = self.logs / "invocation.json"
        self.study_lock = self.logs / "study.lock"

    def model_of(self, training: str) -> str:
        """Return the pattern of a training's models, for use as an input."""
        return self.model.replace("{training}", training)

    def synthetic(self, name: str) -> str:
        return f"{self.root}/synthetic/{name}/{TRIAL}.npz"

    def get_figure(self, name: str) -> str:
        """Return a figure's PNG path. Its PDF and CSV files have the same stem."""
        return f"{self.root}/figures/{name}.png"

    def get_attempt_log(self, job_name: str) -> str:
        """Return the `log` of a rule that runs a step. It also gives the job its name."""
        return f"{self.attempt_log_prefix}{job_name}.log"

    def get_log(self, job_name: str) -> Path:
        return self.logs / f"{job_name}.log"

    def get_record(self, job_name: str) -> Path:
        return Path(f"{self.logs}/{job_name}.json")

    def get_job_lock(self, job_name: str) -> Path:
        return self.logs / f"{job_name}.lock"

    def get_checkpoint(self, key: str) -> Path:
        return self.checkpoints / f"{key}.pt"

    def make_relative(self, path: str) -> str:
        """Remove the study's directory. A path outside it starts with `./` or `/`."""
        if path.startswith(f"{self.root}/"):
            return path.removeprefix(f"{self.root}/")
        return path if path.startswith("/") else f"./{path}"

    def resolve_path(self, path: str) -> str:
        """The inverse of `make_relative`."""
        return path.removeprefix("./") if path.startswith(("./", "/")) else f"{self.root}/{path}"


def get_job_file(attempt_log: Path | str) -> Path:
    """Return the file through which the planner passes a job to its process."""
    return Path(attempt_log).with_suffix(".json")
