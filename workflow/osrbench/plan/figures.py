"""The input and params functions of the figure rules."""

from typing import Any

from osrbench.plan.jobs import Wildcards
from osrbench.plan.registry import Method
from osrbench.plan.study import StudyPlan, list_trials

FEATURE_FIGURE_STEPS = {  # by the prefix of the figure's file name
    "plane": "feature_figures:plot_plane",
    "tsne": "feature_figures:plot_tsne",
    "centre": "feature_figures:plot_center_distances",
    "maps": "feature_figures:plot_feature_maps",
}


class FigureFunctions:
    def __init__(self, plan: StudyPlan) -> None:
        self.plan, self.context = plan, plan.context
        self.paths, self.benchmarks = plan.context.paths, plan.context.catalog.benchmarks

    def list_files(self) -> list[str]:
        return list(map(self.paths.get_figure, self.plan.list_figure_names()))

    def get_first_trial_wildcards(self, wildcards: Wildcards) -> dict[str, Any]:
        return {"benchmark": wildcards.benchmark, "trial": self.context.settings.first_trial}

    def get_plot_settings(self, wildcards: Wildcards, methods: list[Method]) -> dict[str, Any]:
        """Return the figure's title, and the fields of each method's `SeriesStyle`."""
        return {
            "title": self.benchmarks[wildcards.benchmark].label,
            "lines": [
                {"label": method.label, "style": self.plan.method_names.index(method.name)}
                for method in methods
            ],
        }

    def get_test_image_inputs(self, wildcards: Wildcards) -> dict[str, Any]:
        """Return the first trial's test split and its datasets."""
        first_trial = self.get_first_trial_wildcards(wildcards)
        names = self.plan.list_datasets(**first_trial, side="test")
        return {
            "split": self.paths.test_split.format(**first_trial),
            "datasets": [self.paths.images.format(dataset=name) for name in names],
        }

    def get_prediction_inputs(self, wildcards: Wildcards) -> list[str]:
        """Return the benchmark's predictions, ordered by method and then by trial."""
        return [
            self.paths.predictions.format(**cell._asdict())
            for cell in self.plan.cells
            if cell.benchmark == wildcards.benchmark
        ]

    def get_scores_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        return self.get_plot_settings(wildcards, self.plan.list_methods(wildcards.benchmark))

    def list_methods_with_tail(self, wildcards: Wildcards) -> list[Method]:
        return [
            method
            for method in self.plan.list_methods(wildcards.benchmark)
            if method.scorer and "tail" in self.context.sources.get_declared_settings(method.scorer)
        ]

    def list_sweep_cells(self, wildcards: Wildcards) -> list[tuple[Method, dict[str, Any]]]:
        """Return each method with a tail size and each of its trials' wildcards."""
        return [
            (
                method,
                {"training": method.training, "benchmark": wildcards.benchmark, "trial": trial},
            )
            for method in self.list_methods_with_tail(wildcards)
            for trial in list_trials(self.context, wildcards.benchmark)
        ]

    def get_sweeps_inputs(self, wildcards: Wildcards) -> dict[str, list[str]]:
        cells = self.list_sweep_cells(wildcards)
        return {
            name: [self.paths.outputs.format(**values, side=side) for _, values in cells]
            for name, side in (("training_outputs", "train"), ("outputs", "test"))
        }

    def get_sweeps_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        methods = self.plan.list_methods(wildcards.benchmark)
        scorers = [
            [methods.index(method), method.scorer, method.settings]
            for method in self.list_methods_with_tail(wildcards)
        ]
        accept = self.context.settings.accept
        return {"scorers": scorers, "accept": accept, **self.get_plot_settings(wildcards, methods)}

    def get_sweeps_code(self, wildcards: Wildcards) -> list[str | None]:
        return [method.scorer for method in self.list_methods_with_tail(wildcards)]

    def get_sweeps_context(self, wildcards: Wildcards) -> dict[str, Any]:
        """The keys of the upstream `score` jobs already include the content of these files."""
        cells = self.list_sweep_cells(wildcards)
        return {"scorer_inputs": [method.get_declared_inputs(values) for method, values in cells]}

    def get_methods_by_training(self, wildcards: Wildcards) -> dict[str, Method]:
        """Return the first method of each training. All its methods have the same features."""
        methods: dict[str, Method] = {}
        for method in self.plan.list_methods(wildcards.benchmark):
            if method.training:
                methods.setdefault(method.training, method)
        return methods

    def get_features_step(self, wildcards: Wildcards) -> str:
        return FEATURE_FIGURE_STEPS[wildcards.kind]

    def get_features_inputs(self, wildcards: Wildcards) -> dict[str, Any]:
        first_trial = self.get_first_trial_wildcards(wildcards)
        model_wildcards = self.plan.get_model_wildcards(first_trial)
        trainings = self.get_methods_by_training(wildcards)
        return {
            **self.get_test_image_inputs(wildcards),
            "outputs": [
                self.paths.outputs.format(training=name, side="test", **first_trial)
                for name in trainings
            ],
            "models": [
                self.paths.model.format(training=name, **model_wildcards) for name in trainings
            ],
        }

    def get_features_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        names = self.benchmarks[wildcards.benchmark].overlays
        overlays = {name: self.context.catalog.datasets[name].label for name in names}
        methods = list(self.get_methods_by_training(wildcards).values())
        return {"overlays": overlays, **self.get_plot_settings(wildcards, methods)}

    def get_features_context(self, wildcards: Wildcards) -> dict[str, Any]:
        """The keys of the upstream trainings already include the content of these files."""
        first_trial, model_inputs = self.get_first_trial_wildcards(wildcards), {}
        for training in self.get_methods_by_training(wildcards):
            model_wildcards = self.plan.get_model_wildcards({**first_trial, "training": training})
            inputs = self.plan.trainings[training].get_declared_inputs(model_wildcards)
            model_inputs[self.paths.model.format(**model_wildcards)] = inputs
        return {"model_inputs": model_inputs}

    def get_samples_input(self, wildcards: Wildcards) -> str:
        first_trial = self.get_first_trial_wildcards(wildcards)
        return self.paths.synthetic(wildcards.synthetic).format(**first_trial)

    def get_samples_settings(self, wildcards: Wildcards) -> dict[str, Any]:
        label = self.benchmarks[wildcards.benchmark].label
        return {"title": f"{label}: synthetic unknowns ({wildcards.synthetic})"}
