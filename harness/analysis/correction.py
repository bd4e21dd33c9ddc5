"""Whether a scored run may correct a corpus's shares."""

from collections.abc import Sequence
from dataclasses import replace

from harness.analysis.changes import asks_alike, prompt_text, setup_changes
from harness.analysis.pairing import pair
from harness.errors import InputError, warn
from harness.inputs.dataset import Item
from harness.language import tr
from harness.run.folder import read_run
from harness.run.info import Correction, RunInfo
from harness.run.store import Store
from harness.run.types import Run, ScoredRun
from harness.text import listing


def correction_from(sample: ScoredRun, info: RunInfo, corpus: Sequence[Item], store: Store) -> Correction:
    sample.require_complete()
    for change in setup_changes(sample.info, info):
        if change.what in ("prompt", "model") or (change.what == "params" and not asks_alike(sample.info, info)):
            raise InputError(
                tr(
                    "The run {run} can't correct these shares: it differs in its {what}. Run this same prompt and "
                    "model on the labelled sample.",
                    run=sample.name,
                    what=tr(change.what),
                )
            )
    if set(sample.experiment.labels) != set(info.experiment.labels):
        raise InputError(tr("The run {run} can't correct these shares: it has other labels.", run=sample.name))
    partners = pair(corpus, [replace(item, gold=None) for item in sample.items])
    found = {sample.items[index].text for index in partners}
    if strangers := [item.text for item in sample.items if item.text not in found]:
        if len(corpus) < info.dataset.posts:
            raise InputError(
                tr(
                    "The run {run} has posts that this --limit leaves out. Try the limit without --correct-with.",
                    run=sample.name,
                )
            )
        raise InputError(
            tr(
                "The run {run} can't correct these shares: {strangers:,} of its {posts:,} posts are not from this "
                "corpus, such as {examples}. Draw a sample with `harness sample`, label it, and run the experiment "
                "on it.",
                run=sample.name,
                strangers=len(strangers),
                posts=len(sample.items),
                examples=listing(strangers, 2),
            )
        )
    gold = {corpus[position].id: sample.items[index].gold or "" for index, position in partners.items()}
    return Correction(run=sample.name, gold=gold, quoted=len(sample.quoted), tried_before=_tried_before(sample, store))


def _same_posts_and_task(run: Run, sample: Run) -> bool:
    """Another task on the same posts has other gold labels, and trying it tunes nothing here."""
    gold = {item.text: item.gold for item in sample.items}
    agree = [gold[item.text] == item.gold for item in run.items if item.text in gold]
    # Within one experiment, many labels may have been corrected or renamed since.
    least = 0.5 if run.experiment.name == sample.experiment.name else 0.9
    return 2 * len(agree) >= min(len(run.items), len(gold)) and sum(agree) >= least * len(agree)


def _tried_before(sample: ScoredRun, store: Store) -> tuple[str, ...]:
    """One run for each other prompt that was tried on the sample."""
    prompts, others = {prompt_text(sample.info)}, []
    for entry in store.entries():
        if entry.is_corpus or entry.info.get("templates") in ({}, sample.info.templates):
            continue
        try:
            run = read_run(entry.folder, with_records=False)
        except InputError as error:
            warn(str(error))
            continue
        if prompt_text(run.info) not in prompts and _same_posts_and_task(run, sample):
            prompts.add(prompt_text(run.info))
            others.append(run.name)
    return tuple(others)
