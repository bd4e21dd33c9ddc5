"""`harness labels agree`."""

from collections.abc import Sequence
from pathlib import Path

from harness.analysis.labels.annotators import Agreement, measure_agreement
from harness.errors import InputError
from harness.inputs.dataset import Source
from harness.inputs.experiment_file import load_experiment
from harness.jobs.labels.origin import columns_of, open_sheet, reading_options, unused_path
from harness.language import tr
from harness.output.sheet import require_new, write_sheet


def compare_annotators(files: Sequence[Source], sheet: Path | None, experiment_file: Path | None) -> Agreement:
    """Each file is one annotator's. `sheet` gets their disagreements."""
    if len({file.path.resolve() for file in files}) < len(files):
        raise InputError(tr("One file is named twice. Name each annotator's file once."))
    if sheet:
        require_new(sheet)
    experiment = load_experiment(experiment_file) if experiment_file else None
    sheets = [open_sheet(file, columns_of(experiment))[1] for file in files]
    result = measure_agreement(sheets, experiment.label_set if experiment else None)
    if sheet:
        rows = ([item.key, item.text, None, *said] for item, said in result.disputes)
        write_sheet(sheet, ["key", "text", "label", *result.rated], rows, choices={"label": list(result.labels)})
    return result


def after_agreement(
    result: Agreement, files: Sequence[Source], sheet: Path | None, experiment_file: Path | None
) -> list[object]:
    """The natural next command."""
    first, paths = files[0], [file.path for file in files]
    options = [*reading_options(first), *(["--experiment", experiment_file] if experiment_file else [])]
    if result.disputes and not sheet:
        return ["labels", "agree", *paths, "-o", unused_path(Path("labels.xlsx"), "disputed"), *options]
    # The other files are needed where they label posts that the first does not.
    sheets = paths[1:] if not result.first_has_all or not result.disputes else []
    settled = [sheet] if result.disputes else []
    return ["labels", "merge", first.path, *sheets, *settled, "-o", unused_path(first.path, "settled"), *options]
