"""How the numbers were made, as a paragraph for a paper. Like a picture, it names no address and no folder."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import PureWindowsPath

from harness.analysis.comparison import Comparison, Movement
from harness.analysis.findings import Finding
from harness.analysis.ranking import Ranking
from harness.analysis.summary import Summary
from harness.language import joined, tr, trn
from harness.output import wording
from harness.output.wording import glossary
from harness.output.wording import ranking as ranking_words
from harness.output.wording.figures import percent_level
from harness.output.wording.findings import sentences
from harness.output.wording.runs import public_model
from harness.run.types import CorpusRun, Run
from harness.scoring.intervals import DRAWS
from harness.scoring.permutation import PERMUTATIONS
from harness.scoring.ranking import ALPHA
from harness.text import excerpt, listing
from harness.version import VERSION

_HASH_DIGITS = 12


def prompt_name(run: Run) -> str | None:
    return run.experiment.prompt and _file_name(run.experiment.prompt)


def method_of_run(summary: Summary) -> list[str]:
    """The method, and then each thing that a reader must know beside the numbers."""
    run, shares = summary.run, summary.shares
    parts = [*_making(run), _sample(run), _no_label(run)]
    if shares is None:
        parts += [
            tr("The answers were scored against the gold labels, and one with no label counts as wrong."),
            _bootstrap(),
        ]
    else:
        parts.append(tr("A label's raw share is the part of the posts with text to which the model gave that label."))
    if shares and shares.sample:
        parts.append(
            tr(
                "Shares were corrected for the model's mistakes by power-tuned prediction-powered inference "
                "(Angelopoulos, Duchi and Zrnic, 2023), with the gold labels of {n:,} of the posts. The 95% intervals "
                "come from Jeffreys posteriors, and are for this corpus's own shares.",
                n=shares.sample,
            )
        )
        parts += [wording.shares.correction_by_slice()] * bool(shares.cross_tables)
    return _paragraphs(parts, [*summary.findings, *(shares.findings if shares else ())])


def method_of_comparison(result: wording.comparison.Result) -> list[str]:
    runs = result.runs
    parts = [
        trn(
            "The runs {a} (A) and {b} (B) were compared on the {n:,} post that they share.",
            "The runs {a} (A) and {b} (B) were compared on the {n:,} posts that they share.",
            len(runs.pairs),
            a=runs.a.name,
            b=runs.b.name,
        ),
        *_making(runs.a),
        *_making(runs.b),
    ]
    if isinstance(result, Comparison):
        parts.append(
            tr(
                "An answer with no label counts as wrong. Differences were tested by a paired permutation test "
                "({permutations:,} permutations, or the exact sign test where that applies), with Westfall and Young's "
                "step-down adjustment over the gated metrics. Their {level:g}% intervals come from a paired Bayesian "
                "bootstrap ({draws:,} draws). Copies of a post count as one cluster in both.",
                permutations=PERMUTATIONS,
                level=percent_level(result.result.confidence),
                draws=DRAWS,
            )
        )
        parts.append(wording.comparison.gate_sentence(result))
    elif not isinstance(result, Movement):
        parts.append(wording.comparison.sample_sentence(result))
        parts.append(
            tr(
                "The difference in accuracy was estimated from that random sample of the disagreements, with a "
                "{level:g}% interval, and tested by an exact one-sided test at alpha {alpha:g}.",
                level=percent_level(result.result.confidence),
                alpha=result.result.alpha,
            )
        )
    method, *notes = _paragraphs(parts, result.findings)
    return [method, wording.comparison.verdict_sentence(result), *notes]


def method_of_ranking(ranking: Ranking) -> list[str]:
    opening = trn(
        "{runs} runs were ranked by {metric} on the {n:,} post that they share.",
        "{runs} runs were ranked by {metric} on the {n:,} posts that they share.",
        ranking.items,
        runs=len(ranking.runs),
        metric=glossary.metric(ranking.metric),
    )
    test = tr(
        "An answer with no label counts as wrong. A run is ruled out as the best where paired tests against the "
        "others, allowing for their number, show it to be behind at alpha {alpha:g}.",
        alpha=ALPHA,
    )
    method, *notes = _paragraphs([opening, test, _bootstrap()], ranking.findings)
    runs = [joined(_making(each.run)) for each in ranking.runs]
    choice, reason = ranking_words.recommendation(ranking), ranking_words.reason(ranking)
    return [method, *runs, tr("{choice}. {reason}", choice=choice, reason=reason), *notes]


def _paragraphs(parts: list[str], findings: Iterable[Finding]) -> list[str]:
    paragraph = joined([*parts, tr("The analysis was made with harness {version}.", version=VERSION)])
    return [paragraph, *(tr("Note: {note}", note=note) for note in sentences(findings))]


def _making(run: Run) -> Iterator[str]:
    model, fields = run.experiment.model, {"run": run.name, "version": run.info.version}
    if model is None:
        yield tr("The run {run} holds predictions made elsewhere, imported on {date}.", date=_dates(run), **fields)
        return
    yield tr(
        "In the run {run} (harness {version}), the model {model} classified the posts on {date}, with the prompt "
        "{prompt} (SHA-256 {digest}).",
        model=public_model(run),
        date=_dates(run),
        prompt=prompt_name(run),
        digest=hashlib.sha256("".join(run.info.templates.values()).encode(errors="replace")).hexdigest()[:_HASH_DIGITS],
        **fields,
    )
    if model.base_url and model.params:
        values = (f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in model.params.items())
        yield tr("Its parameters were: {parameters}.", parameters=", ".join(excerpt(value, 200) for value in values))
    if model.base_url and run.models and list(run.models) != [model.name]:
        yield tr("The server named the model as {names}.", names=listing(run.models))
    if model.constrain:
        yield tr("The server was told to give nothing but a label.")
    if run.experiment.repeats > 1:
        yield tr("Each post was asked about {n:,} times, and every reply counts.", n=run.experiment.repeats)


def _dates(run: Run) -> str:
    """When the model answered, which for cached replies is before the run began."""
    times = run.records.column("time", run.places[run.places >= 0])
    if not len(times := times[times > 0]):
        return f"{run.info.created.astimezone():%Y-%m-%d}"
    first, last = (f"{datetime.fromtimestamp(end):%Y-%m-%d}" for end in (times.min(), times.max()))
    return first if first == last else tr("{low} to {high}", low=first, high=last)


def _sample(run: Run) -> str:
    dataset, labels = run.info.dataset, run.experiment.labels
    fields = {
        "n": len(run.items),
        "all": dataset.posts,
        "file": _file_name(dataset.file),
        "labels": listing(labels, 30),
    }
    if run.limited:
        return tr(
            "The sample was {n:,} posts drawn at random from the {all:,} in {file}, and the labels were {labels}.",
            **fields,
        )
    if isinstance(run, CorpusRun):
        return tr("The corpus was the {n:,} posts with text in {file}, and the labels were {labels}.", **fields)
    return tr("The sample was the {n:,} labelled posts in {file}, and the labels were {labels}.", **fields)


def _no_label(run: Run) -> str:
    if not run.counts["unparsed"] + run.counts["refused"]:
        return tr("Every reply gave a label.")
    return tr("Of the replies, {unparsed:,} named no label and {refused:,} were refusals.", **run.counts)


def _bootstrap() -> str:
    return tr(
        "The scores' 95% intervals come from a Bayesian bootstrap ({draws:,} draws) that allows for small labels, "
        "and in which copies of a post count as one cluster.",
        draws=DRAWS,
    )


def _file_name(path: str) -> str:
    return PureWindowsPath(path).name  # It splits at either kind of slash.
