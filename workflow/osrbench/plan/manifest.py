"""Builds `study.json` from the plan. It is the report's only source of the study's settings."""

from collections.abc import Sequence

from osrbench.plan.nodes import JobNode
from osrbench.plan.registry import Method
from osrbench.plan.study import StudyPlan
from osrbench.storage.manifest import Manifest, PlannedCell, PlannedMethod
from osrbench.traversal import find_closure


def build_manifest(
    plan: StudyPlan, nodes: Sequence[JobNode] = (), unavailable_datasets: Sequence[str] = ()
) -> Manifest:
    """Without `nodes`, the manifest's cells and figures have no job keys."""
    context = plan.context
    settings, paths, recipe_file = context.settings, context.paths, context.recipe_file
    producers = {path: node for node in nodes for path in node.outputs}

    def get_job_keys(path: str, *, with_upstream: bool) -> dict[str, str]:
        roots = [producers[path]] if path in producers else []
        jobs = find_closure(roots, lambda node: node.dependencies) if with_upstream else roots
        return dict(sorted((node.name, node.key) for node in jobs))

    benchmarks = {name: context.catalog.benchmarks[name] for name in context.benchmark_names}
    recipe_epochs = max(recipe_file.build_recipe(x.dataset, {}).epochs for x in benchmarks.values())
    return Manifest(
        settings=settings.model_copy(update={"recipe": recipe_file.name}),
        shortened=bool(settings.epochs and settings.epochs < recipe_epochs),
        benchmarks=benchmarks,
        methods={name: describe_method(plan, plan.methods[name]) for name in plan.method_names},
        figures={
            name: get_job_keys(paths.get_figure(name), with_upstream=False)
            for name in plan.list_figure_names()
        },
        cells=[
            PlannedCell(
                **cell._asdict(),
                jobs=get_job_keys(paths.measures.format(**cell._asdict()), with_upstream=True),
            )
            for cell in plan.cells
        ],
        unavailable_datasets=list(unavailable_datasets),
    )


def describe_method(plan: StudyPlan, method: Method) -> PlannedMethod:
    training, first_benchmark = method.training, plan.context.benchmark_names[0]
    return PlannedMethod(
        label=method.label,
        published=method.published,
        departure=method.departure,
        note=method.note,
        pretrained=training and plan.get_recipe(training, first_benchmark).pretrained,
        recipe_overrides=plan.trainings[training].recipe_overrides if training else {},
    )
