"""`harness score` and `harness rescore`: runs made of answers that exist already."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from harness.analysis.pairing import look_up, same_id_column
from harness.analysis.summary import Summary
from harness.errors import InputError, log, warn
from harness.inputs.dataset import Dataset, Item, Source, load_corpus, load_dataset, load_either
from harness.inputs.experiment import Experiment, ParseSettings
from harness.inputs.experiment_file import dataset_named_in, dataset_set_aside, key_of, load_experiment, relative_path
from harness.inputs.tables.problems import name_rows
from harness.jobs.labels.origin import columns_of
from harness.jobs.planning import dataset_of, new_info
from harness.jobs.running import finish
from harness.language import tr, trn
from harness.model.types import Reply
from harness.run.records import Record, reader_of
from harness.run.store import Store
from harness.run.types import CorpusRun, Run, ScoredRun
from harness.text import listing

UNNAMED_EXPERIMENT = "scored"


def score_file(
    gold: Source,
    predictions: Source | None,
    predicted: str,
    experiment_file: Path | None,
    name: str | None,
    store: Store,
) -> Summary:
    """Predictions made elsewhere. Their column is in `predictions`, or else beside the gold labels."""
    store.check_free(name)
    declared = load_experiment(experiment_file) if experiment_file else None
    # With two files, --text names the column of the predictions' file, which the gold file may call otherwise.
    usual = replace(gold, text=None) if predictions and gold.text == predictions.text else gold
    other = usual.named_like(columns_of(declared))
    _, dataset = load_either(gold, other, lambda each: load_dataset(each, declared.label_set if declared else None))
    assert dataset.labels is not None
    if predictions:
        answers = _joined(dataset, predictions, predicted)
    else:
        answers = _cells(dataset, predicted)
        _require_asked(dataset, predicted, range(len(answers)))
    experiment = declared or Experiment(name=UNNAMED_EXPERIMENT, labels=dataset.labels.names)
    # These predictions came from no prompt or model of ours.
    unused = dict.fromkeys(("prompt", "system", "dataset", "model"))
    if not experiment.confidence_field:
        unused["confidence"] = None  # A file has no logprobs.
    experiment = experiment.model_copy(update=unused | {"repeats": 1})
    read, readers = cache(dataset.labels.find), {"readers": ()}
    if declared and _are_replies(answers, declared):
        read, readers = cache(declared.parser()), {}
    else:
        experiment = experiment.model_copy(update={"parse": ParseSettings()})
    records = []
    for item, text in zip(dataset.items, answers, strict=True):
        label = read(text)
        records.append(Record(item.id, 0, "ok" if label else "unparsed", label, Reply("answered", text), "file", ""))
    return finish(store.create(new_info(name, experiment, dataset, dataset.items, **readers), dataset.items, records))


def _are_replies(answers: Sequence[str], experiment: Experiment) -> bool:
    """Not so for another classifier's bare labels, in which a `parse` by regex or JSON field would find nothing."""
    if not (experiment.parse.regex or experiment.parse.json_field):
        return True
    return any(map(experiment.parser(), answers)) or not any(map(experiment.label_set.find, answers))


def _cells(dataset: Dataset, column: str) -> list[str]:
    index = dataset.table.column(column)
    return [dataset.table.rows[position][index].strip() for position in dataset.positions]


def _require_asked(dataset: Dataset, column: str, used: Iterable[int]) -> None:
    """Our own files have a status beside each prediction. A post that got no reply is no wrong answer."""
    table = dataset.table
    name = table.header[table.column(column)]
    statuses = table.matching([re.sub("(predicted|reply)$", "status", name), "状态"])
    positions = (dataset.positions[index] for index in used)
    unasked = {
        table.numbers[at]
        for at in positions
        if not table.rows[at][table.column(column)].strip()
        and any(table.rows[at][status].strip() in ("not_asked", "failed") for status in statuses)
    }
    if unasked:
        raise InputError(
            trn(
                "{file}, {rows}: {n:,} labelled post has the status not_asked or failed, and would count as wrong "
                "although the model never answered it. Finish that run with `harness resume`, or predict "
                "without --limit.",
                "{file}, {rows}: {n:,} labelled posts have the status not_asked or failed, and would count as wrong "
                "although the model never answered them. Finish that run with `harness resume`, or predict "
                "without --limit.",
                len(unasked),
                file=table.path,
                rows=name_rows(sorted(unasked)),
            )
        )


def _joined(gold: Dataset, file: Source, column: str) -> list[str]:
    """The prediction for each gold post. One that has none may not just leave the denominator."""
    corpus = load_corpus(file)
    cells = _cells(corpus, column)
    partners = look_up(corpus.items, gold.items, by_id=same_id_column(corpus.id_column, gold.id_column))
    missing = [gold.table.numbers[at] for index, at in enumerate(gold.positions) if index not in partners]
    if missing:
        raise InputError(
            trn(
                "{gold}, {rows}: {file} has no prediction for {n:,} labelled post. Posts join by their text: "
                "restore it, or remove those rows.",
                "{gold}, {rows}: {file} has no prediction for {n:,} labelled posts. Posts join by their text: "
                "restore it, or remove those rows.",
                len(missing),
                gold=gold.table.path,
                rows=name_rows(missing),
                file=file.path,
            )
        )
    _require_asked(corpus, column, partners.values())
    if file.id is None:
        _warn_of_rival_predictions(corpus.items, cells, set(partners.values()))
    return [cells[partners[index]] for index in range(len(gold.items))]


def _warn_of_rival_predictions(items: Sequence[Item], cells: Sequence[str], used: set[int]) -> None:
    chosen = {items[index].text: cells[index] for index in used}
    others = (index for index in range(len(items)) if index not in used)
    if rivals := {items[i].text for i in others if chosen.get(items[i].text, cells[i]) != cells[i]}:
        warn(
            trn(
                "{n:,} labelled post stands more than once among the predictions, which differ: {posts}. "
                "The earliest count; to join by a column of ids, use --id.",
                "{n:,} labelled posts stand more than once among the predictions, which differ: {posts}. "
                "The earliest count; to join by a column of ids, use --id.",
                len(rivals),
                posts=listing(sorted(rivals), 3),
            )
        )


def rescore_run(old: Run, path: Path, name: str | None, store: Store, settings: Sequence[str] = ()) -> Summary:
    """The old run's prompt, model and replies, under today's dataset, labels, parsing and gate."""
    store.check_free(name)
    old.require_complete()
    asked_with = {key: getattr(old.experiment, key) for key in ("prompt", "system", "model", "repeats")}
    if any(key_of(setting).partition(".")[0] in asked_with for setting in settings):
        raise InputError(
            tr("Stored replies keep their {keys}. To change one, make a new run.", keys=listing(asked_with))
        )
    chosen = dataset_set_aside(path, settings) is not None
    settings = [*_own_dataset(old, path, store), *settings]
    today = load_experiment(path, settings=settings)
    # The run may have had these from --set, and its replies still hold them.
    kept = {"keep": today.keep or old.experiment.keep, "confidence": today.confidence or old.experiment.confidence}
    experiment = today.model_copy(update=asked_with | kept)
    dataset = dataset_of(experiment, path, set())
    if not chosen and isinstance(old, ScoredRun) and dataset.table.path.name != old.info.dataset.file:
        log.info(
            tr(
                "The run {run} was made on {then}, and the labels now come from {now}. "
                "To take another file's: --set dataset=FILE",
                run=old.name,
                then=old.info.dataset.file,
                now=dataset.table.path,
            )
        )
    partners = look_up(old.items, dataset.items, by_id=same_id_column(old.info.dataset.id_column, dataset.id_column))
    if not partners:
        raise InputError(
            tr("The run {run} has no reply for any post of {path}.", run=old.name, path=dataset.table.path)
        )
    if unasked := len(dataset.items) - len(partners):
        warn(
            trn(
                "The run {run} has no reply for {n:,} post of {path}: left out.",
                "The run {run} has no reply for {n:,} posts of {path}: left out.",
                unasked,
                run=old.name,
                path=dataset.table.path,
            )
        )
    read = reader_of(experiment)
    _require_old_labels_read(old, experiment)
    items, records = [dataset.items[index] for index in partners], []
    for item, position in zip(items, partners.values(), strict=True):
        for record in old.posts[position].records:
            status, predicted = read(record.reply)
            records.append(replace(record, id=item.id, status=status, predicted=predicted, origin="stored"))
    info = new_info(
        name,
        experiment,
        dataset,
        items,
        templates=old.info.templates,
        git_commit=old.info.git_commit,
        holdout=old.info.holdout,
        experiment_file=relative_path(path, store.folder),
        dataset_set_aside=dataset_set_aside(path, settings),
    )
    return finish(store.create(info, items, records))


def _own_dataset(old: Run, path: Path, store: Store) -> list[str]:
    """The setting that gave the run its dataset, unless the experiment has been given another one since."""
    own, set_aside = old.experiment.dataset, old.info.dataset_set_aside
    if own is None or set_aside is None or isinstance(old, CorpusRun) or set_aside != dataset_named_in(path):
        return []
    then = store.folder / (old.info.experiment_file or "")
    file = relative_path((then if then.is_file() else path).resolve().parent / own.path, path.parent)
    return ["dataset=" + own.model_copy(update={"path": file}).model_dump_json(exclude_none=True)]


def _require_old_labels_read(old: Run, today: Experiment) -> None:
    """Replies that name a label by its old name would all turn wrong, and flatter any run compared with them."""
    gone = {label for label in old.experiment.labels if today.label_set.find(label) is None}
    records = old.replies(lambda kind: kind.predicted in gone)
    read = reader_of(today)
    lost = sorted({record.predicted or "" for record in records if read(record.reply)[1] is None})
    if lost:
        added = [label for label in today.labels if old.experiment.label_set.find(label) is None]
        raise InputError(
            tr(
                "The run {run} answered with {labels}, which the experiment no longer has, so those replies would "
                "all count as wrong. Add an alias for each, as in `aliases: {{{old}: {new}}}`, or make a new run.",
                run=old.name,
                labels=listing(lost),
                old=lost[0],
                new=added[0] if len(added) == 1 else "LABEL",
            )
        )
