"""Which models answered. A gateway may send some requests to another model than the one asked for."""

from harness.analysis.findings import ServedModel
from harness.run.posts import Post, answers_of
from harness.run.records import Record
from harness.run.types import Run, ScoredRun
from harness.scoring.scores import score


def served_models(run: Run) -> tuple[ServedModel, ...]:
    """Each model with its count and, where the run has scores, those of its own replies."""
    if not (isinstance(run, ScoredRun) and run.complete):
        return tuple(ServedModel(name, count, None, None) for name, count in run.models.items())
    return tuple(_scored(name, run) for name in run.models)


def _scored(name: str, run: ScoredRun) -> ServedModel:
    """Each reply counts alone, since two models may have answered the repeats of one post."""
    replies = [Post(post.item, (record,)) for post in run.posts for record in post.records if _gave(name, record)]
    metrics = score(answers_of(replies, run.experiment.labels), intervals=False).metrics
    return ServedModel(name, len(replies), metrics["accuracy"], metrics["macro_f1"])


def _gave(model: str, record: Record) -> bool:
    return record.reply.model == model and record.status != "refused"
