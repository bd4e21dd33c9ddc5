"""Shares and cross-tables in words, the same in the terminal, the report and the workbook."""

from harness.analysis import findings
from harness.analysis.shares import ENOUGH_LABELLED, Breakdown, SampleUneven, Shares
from harness.language import tr, trn
from harness.output.wording.findings import sentence
from harness.output.wording.runs import slice_value
from harness.text import listing


def whole_heading(shares: Shares) -> str:
    return trn("Shares, out of {n:,} post with text", "Shares, out of {n:,} posts with text", shares.whole.posts)


def cross_heading(column: str, has_sample: bool) -> str:
    return tr("Shares by {column}", column=column) if has_sample else tr("Raw shares by {column}", column=column)


def correction_by_slice() -> str:
    return tr(
        "A slice is corrected from its own labelled posts, where it has at least {n} or all its posts are labelled. "
        "The other slices are raw: they carry the model's mistakes, and have no interval.",
        n=ENOUGH_LABELLED,
    )


def cross_columns(whole: Breakdown) -> dict[int, str]:
    """A cross-table's columns, by their positions in `Breakdown.outcomes`: each label, and no empty other column."""
    names = [share.name for share in whole.labels] + [tr("(unparsed)"), tr("(refused)")]
    return {at: names[at] for at, share in enumerate(whole.outcomes) if share.count or at < len(whole.labels)}


def share_facts(shares: Shares) -> list[str]:
    return [
        trn("Outside the denominator: {n:,} empty row.", "Outside the denominator: {n:,} empty rows.", shares.empty),
        trn("Corrected with {n:,} labelled post.", "Corrected with {n:,} labelled posts.", shares.sample)
        if shares.sample
        else tr("Raw shares carry the model's mistakes; --correct-with takes them out."),
    ]


@sentence.register
def _sample_assumed_random(found: findings.SampleAssumedRandom) -> str:
    return tr(
        "Corrected shares assume that {run} is a random sample of this corpus, on which the prompt was not tuned.",
        run=found.run,
    )


@sentence.register
def _sample_not_random(found: findings.SampleNotRandom) -> str:
    return tr(
        "The sample does not look random: the model gives {label} to {in_sample:.0%} of it, but to "
        "{in_corpus:.0%} of the corpus.",
        **vars(found),
    )


@sentence.register
def _sample_uneven(found: SampleUneven) -> str:
    return tr(
        "The sample does not look random: {in_sample:.0%} of it has {column} {value}, but {in_corpus:.0%} of the "
        "corpus. The whole corpus's corrected shares may be off.",
        **vars(found) | {"value": slice_value(found.value)},
    )


@sentence.register
def _sample_in_prompt(found: findings.SampleInPrompt) -> str:
    return trn(
        "The prompt quotes {n:,} post of that sample as an example.",
        "The prompt quotes {n:,} posts of that sample as an example.",
        found.posts,
    )


@sentence.register
def _sample_tuned_on(found: findings.SampleTunedOn) -> str:
    return trn(
        "{n:,} other prompt had been tried on that sample ({runs}), so this one may be tuned to it and the "
        "intervals too narrow. A held-out sample avoids that.",
        "{n:,} other prompts had been tried on that sample ({runs}), so this one may be tuned to it and the "
        "intervals too narrow. A held-out sample avoids that.",
        len(found.runs),
        runs=listing(found.runs, 3),
    )


@sentence.register
def _stored_doubt(found: findings.StoredDoubt) -> str:
    return found.text
