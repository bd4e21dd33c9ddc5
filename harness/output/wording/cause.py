"""Why a night failed, in words."""

from harness.analysis.cause import Part
from harness.analysis.changes import IN_REQUESTS
from harness.analysis.nightly import Cause
from harness.language import later, tr, trn
from harness.output.wording import comparison as comparison_words
from harness.output.wording import glossary
from harness.text import listing

_CHANGES = {
    "prompt": later("the prompt changed"),
    "model": later("the model changed"),
    "params": later("the model's parameters changed"),
    "requests": later("cells that go into our requests changed"),
    "endpoint": later("the endpoint's address changed"),
    "parse": later("the way replies are read changed"),
    "dataset": later("the dataset changed"),
}


def cause_sentences(cause: Cause) -> list[str]:
    codes = {part.code for part in cause.causes}
    if not codes:
        lines = [_since_the_baseline(cause)]
    else:
        lines = [_blame(part, cause) for part in cause.causes]
        lines += filter(None, map(_acquit, cause.ruled_out if cause.controlled else ()))
    if "drift" in codes and "endpoint" in cause.changed:
        lines.append(tr("Also, the endpoint's address changed."))
    unexplained = "drift" in codes or not (codes or cause.changed)
    if "served_model" not in codes and (unexplained or cause.served_now != cause.served_before):
        lines += _served(cause)
    return lines


def _changes(names: tuple[str, ...]) -> str:
    return listing(tr(_CHANGES.get(name, name)) for name in names)


def _since_the_baseline(cause: Cause) -> str:
    if cause.changed:
        return tr("Since the baseline: {changes}.", changes=_changes(cause.changed))
    return tr("Nothing of ours changed since the baseline.")


def _served(cause: Cause) -> list[str]:
    if not (cause.served_now or cause.served_before):
        return []
    now, before = (listing(names, 3) or tr("no model") for names in (cause.served_now, cause.served_before))
    if now == before:
        return [tr("The server names {now}, as for the baseline.", now=now)]
    return [tr("The server names {now}, and for the baseline {before}.", now=now, before=before)]


def _blame(part: Part, cause: Cause) -> str:
    move = comparison_words.move(part.metric, part.delta or 0)
    edit = _changes(tuple(name for name in cause.changed if name in IN_REQUESTS))
    match part.code:
        case "drift" if not cause.changed:
            return tr("Nothing of ours changed since the baseline, and the model has drifted: {move}.", move=move)
        case "drift":
            return tr("Cause: the model has drifted. On the baseline's own requests, {move}.", move=move)
        case "served_model":
            return tr(
                "Cause: the server answers with another model, {now} in place of {before}. With it, {move}.",
                now=listing(cause.served_now, 3),
                before=listing(cause.served_before, 3),
                move=move,
            )
        case "requests" if cause.no_control:
            return tr(
                "Cause: {edit}. With our new requests, {move}. The baseline's endpoint is no longer ours, so it was "
                "not asked.",
                edit=edit,
                move=move,
            )
        case "requests":
            return tr(
                "Cause: {edit}. From the baseline's requests to ours, both asked tonight, {move}.", edit=edit, move=move
            )
        case "parsing":
            return tr("Cause: the parsing. When the same replies are read in today's way, {move}.", move=move)
        case "refusals":
            return _refusals(cause, move)
        case "gold":
            return tr("Cause: the gold labels. When the same replies are scored by today's, {move}.", move=move)
        case "dataset":
            return tr("Cause: the dataset. Through the posts that were added or left out, {move}.", move=move)
        case "floor":
            return tr(
                "Cause: the floor on {metric} is one that the baseline itself misses.",
                metric=glossary.metric(part.metric),
            )
        case "chance":
            return tr("No cause stands out: {move}, which is within chance, but enough to miss the floor.", move=move)
        case "unknown":
            return _unknown(cause, edit)


def _refusals(cause: Cause, move: str) -> str:
    if cause.refused_for_our_edit:
        return trn(
            "Cause: refusals, which our new requests set off. {n:,} post is newly refused, and so {move}.",
            "Cause: refusals, which our new requests set off. {n:,} posts are newly refused, and so {move}.",
            cause.refused,
            move=move,
        )
    return trn(
        "Cause: refusals. {n:,} post is newly refused, and so {move}.",
        "Cause: refusals. {n:,} posts are newly refused, and so {move}.",
        cause.refused,
        move=move,
    )


def _unknown(cause: Cause, edit: str) -> str:
    assert cause.no_control is not None
    if cause.no_control.reason == "imported":
        return tr("The cause is unknown: predictions from a file don't say which requests made them.")
    if cause.no_control.reason == "not_stored":
        return tr(
            "The cause is unknown: our requests differ from the baseline's, which can't be rebuilt from what it "
            "stores, as after `rescore`. `harness accept EXP` makes a baseline that has them."
        )
    if cause.no_control.reason == "stored_run":
        return tr("The cause is unknown: {edit}, and --run sends nothing to measure its part.", edit=edit)
    return tr(
        "The cause is unknown: {edit}, and the baseline's requests could not be asked again. {error}",
        edit=edit,
        error=cause.no_control.error,
    )


def _acquit(part: Part) -> str | None:
    """The two steps that a control parts get their size, even where one is no cause."""
    change = {"metric": glossary.metric(part.metric), "size": (part.delta or 0) * 100}
    if part.code == "drift":
        return tr("The baseline's own requests show no clear fall tonight ({metric} {size:+.1f} points).", **change)
    if part.code == "requests":
        return tr("What we changed adds no clear fall ({metric} {size:+.1f} points).", **change)
    return None
