"""Confidence and kept fields in words, for the terminal and the report alike."""

from harness.analysis.confidence import Confidence, GoldTest, NoConfidence, OutsideSchema
from harness.analysis.kept import KeptField
from harness.language import tr, trn
from harness.output.wording.findings import sentence
from harness.run.confidence import explain_lack
from harness.scoring.selective import SurestPart


@sentence.register
def _no_confidence(found: NoConfidence) -> str:
    why = explain_lack(found.cause, found.field)
    if found.replies == found.of:
        return tr("No reply has a confidence. {why}", why=why)
    return trn(
        "{n:,} of the {of:,} replies with a label has no confidence, and counts as least sure. {why}",
        "{n:,} of the {of:,} replies with a label have no confidence, and count as least sure. {why}",
        found.replies,
        of=found.of,
        why=why,
    )


@sentence.register
def _outside_schema(found: OutsideSchema) -> str:
    return trn(
        "The server let {n:,} reply past the schema of model.constrain. It is read like any other.",
        "The server let {n:,} replies past the schema of model.constrain. They are read like any other.",
        found.replies,
    )


def confidence_title(confidence: Confidence) -> str:
    if confidence.field:
        return tr("Confidence, from the field {field}", field=confidence.field)
    return tr("Confidence, from logprobs")


def confidence_verdict(test: GoldTest) -> str:
    found = test.separation
    if found.auroc is None or found.ci is None:
        return tr("The confidence is untested: that takes at least five right and five wrong answers that have one.")
    fields = {"auroc": found.auroc, "low": found.ci[0], "high": found.ci[1]}
    if found.verdict == "better_than_chance":
        return tr(
            "The confidence is better than chance: a right answer is surer than a wrong one in {auroc:.0%} of pairs "
            "(95% interval {low:.0%} to {high:.0%}), where chance gives 50%.",
            **fields,
        )
    return tr(
        "On these posts the confidence is no better than chance, so do not rely on it: a right answer is surer than "
        "a wrong one in {auroc:.0%} of pairs (95% interval {low:.0%} to {high:.0%}), where chance gives 50%.",
        **fields,
    )


def by_hand(test: GoldTest) -> str:
    """A confidence that has not beaten chance is credited with no saving."""
    effort = test.effort
    fields = {"target": effort.target, "posts": test.posts, "low": effort.ci[0], "high": effort.ci[1]}
    at_random = test.to_check(effort.share_at_random)
    if not effort.share:
        return tr(
            "These posts reach an accuracy of {target:.0%} with no checking by hand. Others like them may need up to "
            "{high:.0%} checked (95% interval).",
            **fields,
        )
    if test.separation.verdict != "better_than_chance":
        return tr(
            "To reach an accuracy of {target:.0%}, check about {n:,} of the {posts:,} posts by hand ({share:.0%}), "
            "in any order.",
            n=at_random,
            share=at_random / test.posts,
            **fields,
        )
    return tr(
        "To reach an accuracy of {target:.0%}, check the least sure {n:,} of the {posts:,} posts by hand: {share:.0%} "
        "(95% interval {low:.0%} to {high:.0%}). In a random order it would take {at_random:,}.",
        n=test.to_check(effort.share),
        share=test.to_check(effort.share) / test.posts,
        at_random=at_random,
        **fields,
    )


def curve_header() -> list[str]:
    return [tr("confidence"), tr("kept"), tr("replies"), tr("accuracy"), tr("95% interval")]


def curve_row(point: SurestPart) -> list[str]:
    threshold = tr("any") if point.threshold is None else tr("{level} or more", level=level(point.threshold))
    ends = tr("{low:.3f} to {high:.3f}", low=point.ci[0], high=point.ci[1])
    return [threshold, f"{point.kept:.0%}", f"{point.replies:,}", f"{point.accuracy:.3f}", ends]


def level(value: float) -> str:
    """Rounded down, with three digits after the leading nines, since many models are sure to a millionth."""
    digits = f"{value:.12f}".removeprefix("0.")
    shown = len(digits) - len(digits.lstrip("9")) + 3
    return "1" if value >= 1 else f"0.{digits[:shown].rstrip('0') or 0}"


def below_header() -> list[str]:
    return [tr("confidence"), tr("replies"), tr("share")]


def below_rows(confidence: Confidence) -> list[list[str]]:
    return [
        [tr("below {level}", level=bound), f"{count:,}", f"{count / confidence.replies:.1%}"]
        for bound, count in confidence.below.items()
    ]


def untested() -> str:
    return tr("A corpus has no gold labels to test it against. Before relying on it, see a run on labelled posts.")


def kept_title(field: KeptField) -> str:
    return trn(
        "The field {name}: missing in {missing:,} of {n:,} reply",
        "The field {name}: missing in {missing:,} of {n:,} replies",
        field.replies,
        name=field.name,
        missing=field.missing,
    )


def kept_header() -> list[str]:
    return [tr("label"), tr("commonest values"), tr("replies")]


def nothing_to_count(field: KeptField) -> str:
    if field.by_label:
        return tr("No value comes twice under one label, so there is nothing to count.")
    return tr("Its column is blank. Check its name against the replies' JSON, and that the prompt asks for it.")
