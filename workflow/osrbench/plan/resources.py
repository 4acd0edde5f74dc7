"""Estimates the threads, memory, runtime and GPUs that each job requests."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from osrbench.config.hardware import Hardware, count_visible_gpus
from osrbench.plan.context import StudyContext
from osrbench.plan.study import StudyPlan

CLUSTER_THREAD_COUNT = 4
# classifier32 at 32 px on a slow GPU. A timeout and retry cost more than a high estimate.
MIN_IMAGES_PER_MINUTE = 200_000


def estimate_runtime_minutes(image_count: float, attempt: int) -> int:
    """Return the time limit for `image_count` images of 32 px. It doubles with each attempt."""
    return round(10 + image_count / MIN_IMAGES_PER_MINUTE) * 2 ** (attempt - 1)


class ResourceEstimator:
    def __init__(
        self, context: StudyContext, get_plan: Callable[[], StudyPlan], workflow: Any
    ) -> None:
        """For local execution, register the GPU slots as the workflow's resource `gpu`."""
        self.catalog, self.get_plan, self.workflow = context.catalog, get_plan, workflow
        settings = context.settings
        self.hardware = Hardware(
            device=settings.device,
            jobs_per_gpu=settings.jobs_per_gpu,
            lock_directory=Path(".snakemake/gpus"),
        ).model_dump(mode="json")
        gpu_count = 0 if settings.device == "cpu" else count_visible_gpus()
        self.gpu_slot_count = gpu_count * settings.jobs_per_gpu
        if self.gpu_slot_count and workflow.is_main_process and workflow.local_exec:
            workflow.register_resource("gpu", self.gpu_slot_count)

    def get_gpu_request(self) -> dict[str, Any]:
        """Return `gpu=1` or the profile's `gpu_gres`, and the profile's `gpu_partition`."""
        resources = self.workflow.resource_settings.default_resources
        defaults = dict(entry.split("=", 1) for entry in resources.args) if resources else {}
        defaults = {key: value.strip("'\"") for key, value in defaults.items()}
        request = {"gres": defaults["gpu_gres"]} if "gpu_gres" in defaults else {"gpu": 1}
        if "gpu_partition" in defaults:
            return {**request, "slurm_partition": defaults["gpu_partition"]}
        return request

    def get_thread_count(self, wildcards: Any) -> int:
        """Divide the local cores among the trainings that can run concurrently.

        All models count, not only the pending ones: the thread count changes the order of
        floating-point sums, and a resumed study must equal an uninterrupted one.
        """
        if self.workflow.non_local_exec or self.workflow.remote_exec:
            return CLUSTER_THREAD_COUNT
        model_count = max(1, len(self.get_plan().models))
        concurrent_count = min(model_count, self.gpu_slot_count or model_count)
        return max(1, self.workflow.cores // concurrent_count)

    def estimate_image_count(self, wildcards: Any) -> float:
        """Return the size of the benchmark's training data, in images of 32 px."""
        dataset = self.catalog.datasets[self.catalog.benchmarks[wildcards.benchmark].dataset]
        return dataset.train_image_count * (dataset.preprocessing.size / 32) ** 2

    def get_memory_mb(self, wildcards: Any, attempt: int) -> int:
        return round(attempt * (6_000 + 0.01 * self.estimate_image_count(wildcards)))

    def get_inference_runtime(self, wildcards: Any, attempt: int) -> int:
        """Return the minutes for ten passes over the training data."""
        return estimate_runtime_minutes(10 * self.estimate_image_count(wildcards), attempt)

    def get_training_runtime(self, wildcards: Any, attempt: int) -> int:
        plan = self.get_plan()
        cost = plan.trainings[wildcards.training].cost
        epochs = plan.get_recipe(wildcards.training, wildcards.benchmark).epochs
        image_count = cost * epochs * self.estimate_image_count(wildcards)
        return estimate_runtime_minutes(image_count, attempt)

    def get_extraction_thread_count(self, wildcards: Any) -> int:
        """Return all local cores, as every training waits for feature extraction."""
        return self.workflow.cores if self.workflow.local_exec else CLUSTER_THREAD_COUNT

    def get_extraction_memory_mb(self, wildcards: Any, attempt: int) -> int:
        return 8_000 * attempt

    def get_extraction_runtime(self, wildcards: Any, attempt: int) -> int:
        return 30 * attempt
