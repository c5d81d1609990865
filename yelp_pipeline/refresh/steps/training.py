"""The steps that train challengers, and choose the version of each model to serve."""

from yelp_pipeline.core.files import write_json
from yelp_pipeline.refresh.plan import Plan
from yelp_pipeline.refresh.steps import StepContext
from yelp_pipeline.registry.models import model_class, training_digest


def is_due(name: str, plan: Plan) -> bool:
    return bool(plan.retrain_reason) or name not in plan.eligibility.champions


def training_inputs(name: str, plan: Plan) -> object:
    return (
        (plan.trained_until, training_digest(name, plan.settings)) if is_due(name, plan) else None
    )


def gate_inputs(plan: Plan) -> object:
    """The run's id stands for the whole plan, since each plan has a run of its own."""
    return plan.tracking_run, plan.request.accept


def train(name: str, context: StepContext) -> None:
    if is_due(name, context.plan):
        fitted = model_class(name).fitted_class.train(context.inputs, context.plan.trained_until)
        (folder := context.folder / "model").mkdir()
        fitted.with_features(context.inputs).save(folder)
        write_json(context.folder / "training.json", {"key": context.key})


def train_profiler(context: StepContext) -> None:
    if is_due("recommender", context.plan):
        from yelp_pipeline.restaurants.training import fit_profiler

        fit_profiler(context.inputs, context.plan.trained_until).save(context.folder)


def gate(name: str, context: StepContext) -> None:
    from yelp_pipeline.refresh.steps.gate import choose_model

    choose_model(name, context)
