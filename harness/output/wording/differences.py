"""In words, how two runs differ in their set-up, and what that means for comparing them."""

from harness.analysis import changes, findings, picking, readers
from harness.language import tr, trn
from harness.output.wording import glossary
from harness.output.wording.findings import sentence
from harness.text import command_line, listing


@sentence.register
def _datasets_differ(found: findings.DatasetsDiffer) -> str:
    if found.labelled:
        return trn(
            "The datasets differ, so the {n:,} shared post is compared, under B's gold labels for both.",
            "The datasets differ, so the {n:,} shared posts are compared, under B's gold labels for both.",
            found.shared,
        )
    return trn(
        "The datasets differ, so the {n:,} shared post is compared.",
        "The datasets differ, so the {n:,} shared posts are compared.",
        found.shared,
    )


@sentence.register
def _new_posts(found: findings.NewPosts) -> str:
    return trn(
        "{n:,} new post is outside the verdict. Scored apart, it has accuracy {accuracy:.3f} (the shared posts "
        "have {shared_accuracy:.3f}) and parsed_rate {parsed_rate:.3f}.",
        "{n:,} new posts are outside the verdict. Scored apart, they have accuracy {accuracy:.3f} (the shared posts "
        "have {shared_accuracy:.3f}), macro_f1 {macro_f1:.3f} and parsed_rate {parsed_rate:.3f}.",
        found.posts,
        **vars(found),
    )


@sentence.register
def _same_replies(found: findings.SameReplies) -> str:
    return tr(
        "For {same:,} of {posts:,} posts, both runs hold the very same reply, from the cache or a stored run. "
        "Those say nothing of how the model answers now: ask again with --fresh.",
        **vars(found),
    )


@sentence.register
def _fewer_exact(found: findings.FewerExact) -> str:
    return tr(
        "exact_rate fell from {a:.1%} to {b:.1%}: fewer replies are exactly a label, which breaks code that takes "
        "nothing else.",
        **vars(found),
    )


@sentence.register
def _unearned_gain(found: findings.UnearnedGain) -> str:
    return tr(
        "The rise in {metrics} is no improvement: it comes from wrong answers that went missing.",
        metrics=listing(map(glossary.metric, found.metrics), 3),
    )


@sentence.register
def _scored_on_sheet(found: findings.ScoredOnSheet) -> str:
    return trn(
        "Both runs are scored on the {n:,} post labelled in {file}.",
        "Both runs are scored on the {n:,} posts labelled in {file}.",
        found.posts,
        file=found.file,
    )


@sentence.register
def _only_the_difference(_: findings.OnlyTheDifference) -> str:
    return tr("Labelled disagreements tell the difference in accuracy, but not either run's own scores.")


@sentence.register
def _gate_unchecked(_: findings.GateUnchecked) -> str:
    return tr("The gate's floors and its other metrics were not checked, since this sheet can't measure them.")


@sentence.register
def _setup_unknown(found: changes.SetupUnknown) -> str:
    return tr(
        "Whether the prompt or the model changed is unknown: the predictions of {runs} came from a file.",
        runs=listing(found.runs),
    )


@sentence.register
def _replaced(change: changes.Replaced) -> str:
    return f"{change.before or tr('none')} → {change.after or tr('none')}"


@sentence.register
def _prompt_edited(_: changes.PromptEdited) -> str:
    return tr("edited")


@sentence.register
def _labels_reordered(_: changes.LabelsReordered) -> str:
    return tr("it lists the labels in another order")


@sentence.register
def _cells_edited(change: changes.CellsEdited) -> str:
    return trn(
        "the prompt reads other text in the row of {n:,} post",
        "the prompt reads other text in the rows of {n:,} posts",
        change.posts,
    )


@sentence.register
def _dataset_edited(change: changes.DatasetEdited) -> str:
    parts = {
        trn("{n:,} post removed", "{n:,} posts removed", change.removed): change.removed,
        trn("{n:,} post added", "{n:,} posts added", change.added): change.added,
        trn("{n:,} gold label changed", "{n:,} gold labels changed", change.relabelled): change.relabelled,
    }
    return listing(words for words, count in parts.items() if count)


@sentence.register
def _other_model_served(found: changes.OtherModelServed) -> str:
    return tr("served as {before} → {after}", before=listing(found.before), after=listing(found.after))


@sentence.register
def _read_again(found: readers.ReadAgain) -> str:
    return trn(
        "Different versions of harness read these replies, so today's reads them all here. That changes {n:,} "
        "reading of {run}; the stored run stays as it is.",
        "Different versions of harness read these replies, so today's reads them all here. That changes {n:,} "
        "readings of {run}; the stored run stays as it is.",
        found.changed,
        run=found.run,
    )


@sentence.register
def _picked_from_grid(found: picking.PickedFromGrid) -> str:
    return tr(
        "These two were picked from {tried} runs tried in a grid, and the verdict does not allow for that. This does: "
        "{command}",
        tried=found.tried,
        command=command_line(["rank", *found.runs]),
    )
