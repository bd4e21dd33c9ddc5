"""The findings of the `labels` commands in words."""

from harness.analysis.labels import findings as found
from harness.language import tr, trn
from harness.output.wording.findings import sentence
from harness.text import excerpt, listing


@sentence.register
def _shared_vote(finding: found.SharedVote) -> str:
    return tr("These runs are of one model, and share one vote: {runs}.", runs=listing(finding.runs))


@sentence.register
def _one_model(finding: found.OneModel) -> str:
    return tr("One model can't tell its own mistakes from yours. Add runs of other models to find more.")


@sentence.register
def _too_small(finding: found.TooSmall) -> str:
    return tr(
        "Too small to judge, with under {enough} posts: {labels}. Read all their posts yourself.",
        enough=finding.enough,
        labels=listing((f"{label} ({size})" for label, size in finding.labels.items()), 30),
    )


@sentence.register
def _rated_once(finding: found.RatedOnce) -> str:
    return trn(
        "{n:,} post is labelled in one file only, and counts in no figure.",
        "{n:,} posts are labelled in one file only, and count in no figure.",
        finding.posts,
    )


@sentence.register
def _one_label(finding: found.OneLabel) -> str:
    return tr("Kappa and alpha are undefined: only one label was given, so chance explains all agreement.")


@sentence.register
def _many_annotators(finding: found.ManyAnnotators) -> str:
    return tr("Cohen's kappa is defined for two annotators only. Quote alpha, or name the files in pairs.")


@sentence.register
def _no_random_sample(finding: found.NoRandomSample) -> str:
    return tr("These posts are no random sample, so the figures don't hold for the whole dataset.")


@sentence.register
def _lone_label(finding: found.LoneLabel) -> str:
    return tr(
        "Only {file} has the label '{label}'. If that is a typo, correct it; if an alias, add --experiment.",
        file=finding.file,
        label=excerpt(finding.label),
    )


@sentence.register
def _flattered(finding: found.Flattered) -> str:
    return tr(
        "Mending only what the models disputed flatters them: a wrong label that they share stays unseen. "
        "Say so beside any score on these labels."
    )


@sentence.register
def _random_posts_changed(finding: found.RandomPostsChanged) -> str:
    return tr("Random posts changed too, so expect more wrong labels among those not reviewed.")


@sentence.register
def _copies_left_out(finding: found.CopiesLeftOut) -> str:
    return trn(
        "{n:,} further copy of a held-out post is in neither file, so that nothing is tuned on it.",
        "{n:,} further copies of held-out posts are in neither file, so that nothing is tuned on them.",
        finding.rows,
    )


@sentence.register
def _not_held_out(finding: found.NotHeldOut) -> str:
    return tr("The held-out posts lack these labels, and can't judge them: {labels}.", labels=listing(finding.labels))
