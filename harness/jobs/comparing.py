"""`harness compare`."""

from functools import partial
from pathlib import Path

from harness.analysis.comparison import compare, movement
from harness.analysis.disagreements import compare_with_gold
from harness.analysis.matching import match
from harness.analysis.summary import Summary
from harness.errors import InputError
from harness.inputs.dataset import Source, load_dataset, load_either
from harness.inputs.experiment import Gate
from harness.inputs.experiment_file import override
from harness.inputs.yaml_file import Document
from harness.jobs.garbage import collecting_seldom
from harness.jobs.labels.origin import columns_of
from harness.language import presume_language, tr
from harness.output.html.pages import write_comparison_report
from harness.output.paths import writable
from harness.output.wording.comparison import Result
from harness.run.store import Store
from harness.run.types import CorpusRun, ScoredRun


@collecting_seldom()
def compare_runs(
    a: str | Path | Summary,
    b: str | Path | Summary,
    *,
    gold: str | Path | Source | None = None,
    alpha: float | None = None,
    experiment: str | None = None,
    runs_dir: str | Path | None = None,
) -> Result:
    """B against A, under B's gate. A run is named as on the command line, or is what run_experiment gave."""
    store = Store(runs_dir)
    first, second = (run.run if isinstance(run, Summary) else store.open(run, experiment) for run in (a, b))
    presume_language(second.experiment.language)
    runs, gate = match(first, second), second.gate
    if alpha is not None:
        gate = override(Gate, gate.model_dump() | {"alpha": alpha}, (), Document("compare"))
    if gold is not None:
        source = gold if isinstance(gold, Source) else Source(Path(gold))
        load = partial(load_dataset, labels=second.experiment.label_set, disagreements=True)
        _, sheet = load_either(source, source.named_like(columns_of(second.experiment)), load)
        return compare_with_gold(runs, sheet, gate)
    if isinstance(first, ScoredRun) and isinstance(second, CorpusRun):
        raise InputError(
            tr("B gives the gold labels, and {run} has none. Swap the runs, or use --gold.", run=second.name)
        )
    return compare(runs, gate) if isinstance(second, ScoredRun) else movement(runs)


def save_comparison(result: Result, store: Store, html: Path | None) -> Path:
    """Writes the report, and returns its path."""
    report = writable(html) if html else store.comparison_file(result.runs.a, result.runs.b)
    write_comparison_report(result, report)
    return report
