"""The words on pictures. A picture is made to be published, so it never names a server's address."""

from harness.analysis.summary import Summary
from harness.language import tr, trn
from harness.output.wording.glossary import answer
from harness.output.wording.runs import public_model
from harness.run.types import Run
from harness.text import excerpt, labelled

DPI = 300


def run_caption(run: Run, longest: int = 40) -> str:
    return f"{excerpt(run.name)}, {excerpt(public_model(run), longest)}"


def outcome_name(outcome: str, longest: int = 24) -> str:
    return excerpt(answer(outcome), longest)


def matrix_titles(summary: Summary, labels_shown: int) -> tuple[str, str]:
    run = summary.run
    facts = [excerpt(public_model(run), 60), trn("{n:,} post", "{n:,} posts", len(run.items))]
    if run.experiment.repeats > 1:
        facts.append(tr("{n:,} repeats", n=run.experiment.repeats))
    facts.append(tr("macro-F1 {score:.3f}", score=summary.metrics["macro_f1"]))
    if labels_shown < len(run.experiment.labels):
        facts.append(tr("the {n:,} labels with most mistakes", n=labels_shown))
    return labelled(tr("Confusion matrix"), excerpt(run.name, 60)), "  ·  ".join(facts)
