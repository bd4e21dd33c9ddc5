"""`harness show RUN --brief`: what `improve` tells its editor, for a person or a chat window."""

from pathlib import Path

from harness.analysis.shuffling import shuffled
from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.language import tr
from harness.output.paths import writable
from harness.run.types import Run, scored
from harness.search.briefing import MISTAKES_SHOWN, Mistakes, Mixup, briefing, subject_of
from harness.search.goal import Answer

_MIXUPS_SHOWN, _RIGHT_OF_A_LABEL = 8, 3


def write_briefing(run: Run, path: Path) -> None:
    scored(run).require_complete()
    if not run.info.templates:
        raise InputError(tr("The run {run} was made from a file, so it has no prompt to edit.", run=run.name))
    if run.info.holdout:
        raise InputError(
            tr(
                "The run {run} is on held-out posts, which could judge no prompt that was written from them. "
                "Brief on a run of other posts.",
                run=run.name,
            )
        )
    if path.exists():
        raise InputError(tr("{path} already exists, and is never overwritten. Choose another name.", path=path))

    posts = {post.item.id: post for post in run.posts}
    wrong: dict[Mixup, list[tuple[Item, Answer]]] = {}
    right: dict[str | None, list[Item]] = {}
    for post in (posts[item.id] for item in shuffled(run.items)):
        if post.right:
            right.setdefault(post.item.gold, []).append(post.item)
        else:
            mistaken = [record for record in post.records if record.predicted != post.item.gold]
            record = next((record for record in mistaken if record.outcome == post.outcome), mistaken[0])
            answer = Answer(record.predicted, record.reply.text)
            wrong.setdefault(Mixup.of(post.item, answer), []).append((post.item, answer))
    worst = sorted(wrong, key=lambda mixup: -len(wrong[mixup]))[:_MIXUPS_SHOWN]
    groups = [Mistakes(mixup, len(wrong[mixup]), wrong[mixup][:MISTAKES_SHOWN]) for mixup in worst]
    labels = dict.fromkeys(label for mixup in worst for label in mixup) or right
    at_risk = [item for label in labels for item in right.get(label, [])[:_RIGHT_OF_A_LABEL]]
    _, subject = subject_of(run.experiment, run.info.templates)
    text = briefing(subject, subject.template, groups, at_risk)
    writable(path).write_text(text, encoding="utf-8", errors="replace", newline="\n")
