"""The steps that train challengers and choose the version of each model to serve."""

from yelp_pipeline.core.files import write_json
from yelp_pipeline.registry.models import model_class, training_digest
from yelp_pipeline.steps.plan import Plan
from yelp_pipeline.steps.work import Work


def is_due(name: str, plan: Plan) -> bool:
    return bool(plan.retrain_reason) or name not in plan.champions


def training_inputs(name: str, plan: Plan) -> object:
    return (
        (plan.trained_until, training_digest(name, plan.settings)) if is_due(name, plan) else None
    )


def gate_inputs(name: str, plan: Plan) -> object:
    standing = plan.champions.get(name), plan.earlier_margins.get(name), name in plan.pinned
    return standing, plan.drift.get("suspect_batches"), plan.request.accept, plan.tracking_run


def train(name: str, work: Work) -> None:
    if not is_due(name, work.plan):
        return
    fitted = model_class(name).fitted_class.train(work.inputs, work.plan.trained_until)
    (folder := work.folder / "model").mkdir()
    fitted.with_features(work.inputs).save(folder)
    write_json(work.folder / "training.json", {"key": work.key})


def train_profiler(work: Work) -> None:
    if is_due("recommender", work.plan):
        from yelp_pipeline.restaurants.training import fit_profiler

        fit_profiler(work.inputs, work.plan.trained_until).save(work.folder)


def gate(name: str, work: Work) -> None:
    from yelp_pipeline.steps.contest import serve_best

    serve_best(name, work)
