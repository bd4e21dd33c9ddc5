"""`harness sample --unsure`: the posts that most need checking by hand."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.changes import prompt_text, setup_changes
from harness.analysis.confidence import confidence_in, least_sure
from harness.errors import InputError, warn
from harness.jobs.corpus_output import output_of
from harness.jobs.labels.origin import unused_path
from harness.jobs.sampling import Sample, warn_if_short, write_posts
from harness.language import tr
from harness.output.next_steps import experiment_path
from harness.output.sheet import require_new
from harness.run.confidence import explain_lack
from harness.run.disk import read_json
from harness.run.folder import METRICS, read_info
from harness.run.store import Store
from harness.run.types import CorpusRun, Run


@dataclass(frozen=True)
class UnsureSample(Sample):
    run: CorpusRun
    without_confidence: int
    """How many of the sheet's posts have no label, or no confidence."""
    highest: float | None
    """The highest confidence in the sheet."""

    @property
    def next_command(self) -> list[object]:
        """Puts the checked labels into a copy of the run's output, which is read as its corpus was."""
        run, output, corpus = self.run, output_of(self.run), self.run.experiment.dataset
        reading = ["--text", corpus.text] if corpus and corpus.text else []
        label, copy = f"{run.job.column_prefix}_predicted", unused_path(output, "checked")
        file = experiment_path(run, Store(run.folder.parent))
        labels = ["--experiment", file] if Path(file).is_file() else []
        return ["labels", "merge", output, *self.sheets, "--label", label, *reading, *labels, "-o", copy]

    def as_json(self) -> dict[str, Any]:
        more = {"random": False, "without_confidence": self.without_confidence, "highest_confidence": self.highest}
        return super().as_json() | more


def sample_unsure(run: Run, size: int, sheet: Path, store: Store) -> UnsureSample:
    """The model's answer is not in the sheet, where it would sway whoever labels it."""
    require_new(sheet)
    if not isinstance(run, CorpusRun):
        raise InputError(
            tr(
                "--unsure takes a run of `predict`, and the posts of {run} have their labels already. To find doubtful "
                "ones, use `harness labels review`.",
                run=run.name,
            )
        )
    run.require_complete()
    _require_confidence(run)
    chosen = least_sure(run, size)
    warn_if_short(len(chosen), size)
    _warn_unless_tested(run, store)
    write_posts(sheet, [item for item, _ in chosen], run.experiment)
    known = [confidence for _, confidence in chosen if confidence is not None]
    return UnsureSample({sheet: len(chosen)}, run.info.items, run, len(chosen) - len(known), max(known, default=None))


def _require_confidence(run: CorpusRun) -> None:
    if run.experiment.confidence is None:
        raise InputError(
            tr(
                "The run {run} has no confidence. Add `confidence: logprobs` or `confidence: {{json: FIELD}}` to the "
                "experiment, and predict again.",
                run=run.name,
            )
        )
    found = confidence_in(run, None)
    if found.missing and not found.replies:
        why = explain_lack(found.missing.cause, found.field)
        raise InputError(
            tr("No reply of {run} has a confidence, so none is the least sure. {why}", run=run.name, why=why)
        )


def _warn_unless_tested(run: CorpusRun, store: Store) -> None:
    """Looks at the latest scored run with the same prompt, model and source of confidence."""
    for entry in reversed(store.entries(run.experiment.name)):
        if entry.is_corpus or not (entry.folder / METRICS).exists():
            continue
        info = read_info(entry.folder)
        if info.experiment.confidence != run.experiment.confidence or prompt_text(info) != prompt_text(run.info):
            continue
        if any(change.what in ("model", "params") for change in setup_changes(info, run.info)):
            continue
        verdict = read_json(entry.folder / METRICS).get("confidence", {}).get("verdict")
        if verdict == "better_than_chance":
            return
        if verdict == "no_better_than_chance":
            warn(
                tr(
                    "In the run {run} this confidence was no better than chance, so these posts may hold no more "
                    "mistakes than any others.",
                    run=entry.folder.name,
                )
            )
            return
    warn(tr("No run has tested this confidence against gold labels. `harness run` on a labelled sample does."))
