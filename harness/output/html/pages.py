"""Reports: each is one HTML file that needs no server and no network."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from harness.analysis.changes import prompt_text
from harness.analysis.comparison import Comparison, Movement
from harness.analysis.history import History
from harness.analysis.nightly import Check
from harness.analysis.summary import NO_LABEL, Summary
from harness.foreign import retold
from harness.language import current_language, joined, tr, trn
from harness.lazy import View, pick
from harness.output import wording
from harness.output.html.doubtful_labels import doubts_among
from harness.output.html.over_time import panels
from harness.output.html.posts import PostList, Row
from harness.output.html.prompt_diff import folded_changes
from harness.output.html.script_text import script_words
from harness.output.html.trend import trend_of
from harness.output.matrix import matrix_axes, run_axes
from harness.output.wording import figures, glossary
from harness.output.wording.findings import sentence, sentences
from harness.run.location import resume_command
from harness.run.types import CorpusRun, Run
from harness.text import excerpt, listing

_FOLDER = Path(__file__).with_name("templates")


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=FileSystemBytecodeCache(),  # Compiling them takes a third of a small run's time.
    )
    style, script = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("report.css", "report.js"))
    # The page's policy lets this one script run, and nothing be fetched.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(style=Markup(style), script=Markup(script), script_digest=digest)
    environment.globals.update(tr=tr, trn=trn, current_language=current_language, script_words=script_words)
    environment.globals.update(wording=wording, figures=figures, glossary=glossary)
    environment.globals.update(
        sentence=sentence, sentences=sentences, listing=listing, joined=joined, retold=retold, excerpt=excerpt
    )
    environment.globals.update(prompt_text=prompt_text, folded_changes=folded_changes, settings=_settings)
    environment.globals.update(widest=_widest, share_panels=panels, NO_LABEL=NO_LABEL)
    environment.filters.update(thousands="{:,}".format, percent="{:.1%}".format)
    return environment


def write_run_report(summary: Summary, path: Path) -> None:
    run, labels, model = summary.run, summary.run.experiment.labels, summary.run.experiment.model
    everyone: Sequence[Row] = View(lambda position: (run.posts[position],), range(len(run.items)))
    lacks_label = ((run.outcomes >= len(labels)) & (run.places >= 0)).any(axis=1)
    views = {"mistakes": summary.mistakes, "unstable": summary.unstable}
    rows: dict[str, Sequence[Row]] = {name: [(post,) for post in posts] for name, posts in views.items()}
    rows["no label"] = pick(everyone, np.flatnonzero(lacks_label))
    slices = list(summary.shares.slices) if summary.shares else [(s.column, s.value) for s in summary.slices]
    corpus = (run.items, [run.outcomes[:, 0]]) if isinstance(run, CorpusRun) else None
    write_page(
        path,
        "run",
        summary=summary,
        run=run,
        # No command can call a Python function again.
        resume=None if model and model.is_function else resume_command(run.folder),
        notes=sentences(summary.findings),
        axes=run_axes(summary),
        cells=summary.cells,
        posts=PostList(everyone, rows, labels, slices, corpus),
    )


def write_comparison_report(result: wording.comparison.Result | Check, path: Path) -> None:
    check, result = (result, result.comparison) if isinstance(result, Check) else (None, result)
    runs, labels = result.runs, result.runs.b.experiment.labels
    shared = {"result": result, "runs": runs, "check": check}
    if isinstance(result, Comparison):
        trend = check and trend_of(check.history, runs.b.experiment.name, runs.b.name)
        write_page(path, "comparison", **shared, **_scored_parts(result), trend=trend)
    elif isinstance(result, Movement):
        moved = {"moved": pick(runs.pairs, runs.differing)}
        write_page(
            path, "movement", **shared, posts=PostList(runs.pairs, moved, labels, (), (runs.items, runs.outcomes))
        )
    else:
        views = {"broken": result.broken, "fixed": result.fixed}
        write_page(path, "sampled", **shared, posts=PostList(result.labelled, views, labels))


def write_failure_report(experiment: str, message: str, history: History, path: Path) -> None:
    write_page(path, "failure", experiment=experiment, message=message, trend=trend_of(history, experiment, None))


def _scored_parts(comparison: Comparison) -> dict[str, Any]:
    labels, shifts, gated = comparison.runs.b.experiment.labels, comparison.shifts, set(comparison.result.gated)
    runs = comparison.runs
    doubts = doubts_among((runs.a, runs.b), runs.pairs, runs.b.experiment.label_set)
    views: dict[str, Sequence[Row]] = {"broken": comparison.broken, "fixed": comparison.fixed, "doubtful": doubts.rows}
    # Those that changed come first, so that a click on a cell leads with them.
    pairs = sorted(comparison.runs.pairs, key=lambda pair: pair[0].outcome == pair[1].outcome)
    return {
        "axes": matrix_axes(labels, ((shift.gold, shift.outcome, max(shift.a, shift.b)) for shift in shifts)),
        "cells": {(shift.gold, shift.outcome): shift for shift in shifts},
        "posts": PostList(pairs, views, labels, [(part.column, part.value) for part in comparison.slices]),
        "ungated": [name for name in comparison.metrics if name not in gated and not name.startswith("support/")],
        "doubts": doubts,
    }


def _widest(comparison: Comparison, names: Sequence[str]) -> float:
    """How far from zero a table's intervals reach."""
    changes = (comparison.metrics[name] for name in names)
    return max([0.01, *(abs(end) for change in changes if not change.undefined for end in change.ci)])


def _settings(run: Run) -> str:
    values = run.experiment.model_dump(mode="json", by_alias=True, exclude_none=True)
    return orjson.dumps(values, option=orjson.OPT_INDENT_2).decode()


def write_page(path: Path, name: str, **values: Any) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        file.writelines(_templates().get_template(f"{name}.html.j2").generate(values))
