"""`harness resume`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.analysis.summary import Summary, summarise
from harness.errors import InputError, log
from harness.inputs.experiment import TRANSPORT, Experiment
from harness.inputs.experiment_file import key_of, override, relative_path
from harness.inputs.yaml_file import Document
from harness.jobs import batching
from harness.jobs.corpus_output import check_output, deliver, is_delivered, output_of, stored_corpus
from harness.jobs.planning import batch_job, require_something_to_wait_for
from harness.jobs.running import complete, connect, finish
from harness.language import tr
from harness.output.run_files import write_derived_files
from harness.run.disk import locked
from harness.run.evaluation import Progress
from harness.run.folder import BATCHES, read_run, write_info
from harness.run.location import is_baseline
from harness.run.store import Store
from harness.run.types import CorpusRun, Run
from harness.scoring.parse import READER_VERSION
from harness.text import listing

_CHANGEABLE = tuple(sorted(f"model.{key}" for key in (*TRANSPORT, "base_url")))
"""Anything else would change the answers halfway through a run."""
# These only say what is taken from the stored replies.
_DERIVED = ("keep", "confidence", "confidence.json")


@dataclass(frozen=True)
class Way:
    """The command line's options on batches. With none, a run goes on as it began."""

    results: Sequence[Path] = ()
    batch: bool = False
    batch_files: Path | None = None
    live: bool = False
    resend: bool = False
    no_wait: bool = False

    @property
    def is_new(self) -> bool:
        return bool(self.batch or self.batch_files or self.live)


def resume_run(
    folder: Path, store: Store, settings: Sequence[str], progress: Progress | None, output: Path | None, way: Way
) -> Summary:
    """Asks only what is missing, from the run's own stored inputs."""
    if any(key_of(setting) not in _CHANGEABLE + _DERIVED for setting in settings):
        allowed = listing((*_CHANGEABLE, "keep", "confidence"), 20)
        raise InputError(tr("A resumed run can change only {keys}. For the rest, start a new run.", keys=allowed))
    if is_baseline(folder):
        return summarise(read_run(folder))
    with locked(folder):
        run = read_run(folder)
        if derived := [setting for setting in settings if key_of(setting) in _DERIVED]:
            run = _with_settings(run, derived)
        if output or (derived and isinstance(run, CorpusRun)):
            run = _with_output(run, output)
        if way.results and not (folder / BATCHES).exists():
            raise InputError(tr("The run {run} wrote no batch files, so these results are not its own.", run=run.name))
        if run.complete and way.results:
            batching.take_results(batching.Errand(run, run.plan(), way.results), store)
        is_done = run.complete and not batching.has_loose_ends(run)
        if is_done and run.info.finished:
            summary = summarise(run)
            if derived:
                write_derived_files(summary)
                write_info(folder, run.info)
        elif is_done:
            summary = finish(run)
        else:
            summary = _ask(_with_todays_reader(_with_settings(run, settings)), store, progress, way)
        if isinstance(summary.run, CorpusRun):
            if output or derived or not is_delivered(summary.run):
                deliver(summary.run, stored_corpus(summary.run))
            else:
                log.info(
                    tr("The output is in {path}. To write it again, name a file with -o.", path=output_of(summary.run))
                )
    return summary


def _ask(run: Run, store: Store, progress: Progress | None, way: Way) -> Summary:
    runs_folder, job = run.folder.resolve().parent, run.info.batch
    if way.live and (way.batch or way.batch_files):
        raise InputError(tr("--live goes with neither --batch nor --batch-files."))
    if way.is_new:
        job = batch_job(run.experiment, way.batch, way.batch_files, runs_folder)
    require_something_to_wait_for(job, way.no_wait)
    if way.resend and not (job and job.folder is None):
        raise InputError(tr("--resend is for a run that goes through a Batch API."))
    model = None if job else connect(run.info, runs_folder)
    if job:
        batching.batch_endpoint(run.info.model_copy(update={"batch": job}), runs_folder)
    errand = batching.Errand(run, run.plan(), way.results, way.resend)
    if way.is_new:
        errand = replace(errand, run=batching.by_another_way(errand, store, job), results=())
    elif model and way.results:
        batching.take_results(errand, store)
    write_info(run.folder, errand.run.info)
    if model:
        return complete(errand.run, errand.plan, model, store, progress)
    return batching.complete_in_batches(errand, store, progress, wait=not way.no_wait)


def _with_output(run: Run, output: Path | None) -> Run:
    if not isinstance(run, CorpusRun):
        raise InputError(tr("-o names the output of a run of `predict`, which {run} is not.", run=run.name))
    runs_folder, output = run.folder.resolve().parent, output or output_of(run)
    check_output(output, stored_corpus(run), run.info, run.items, runs_folder)
    job = run.job.model_copy(update={"output": relative_path(output, runs_folder)})
    run = replace(run, info=run.info.model_copy(update={"corpus": job}))
    write_info(run.folder, run.info)
    return run


def _with_todays_reader(run: Run) -> Run:
    """The replies that a run holds keep their readings, so it may end up with those of two versions."""
    readers = {*(run.info.readers if any(kind.answered for kind in run.records.kinds) else ()), READER_VERSION}
    return replace(run, info=run.info.model_copy(update={"readers": tuple(sorted(readers))}))


def _with_settings(run: Run, settings: Sequence[str]) -> Run:
    keys = list(map(key_of, settings))
    values = run.experiment.model_dump(by_alias=True)
    if "model.base_url" in keys:
        values["model"]["api_key_env"] = None  # a key does not follow a changed address
    experiment = override(Experiment, values, settings, Document("--set"))
    has_logprobs = experiment.model and experiment.model.params.get("logprobs")
    if "confidence" in keys and experiment.confidence == "logprobs" and not has_logprobs:
        raise InputError(tr("The run {run} did not ask for logprobs. For them, start a new run.", run=run.name))
    return replace(run, info=run.info.model_copy(update={"experiment": experiment}))
