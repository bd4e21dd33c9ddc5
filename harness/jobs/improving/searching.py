"""`harness improve`: the search, and then one judgement on the held-out posts."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.analysis.comparison import Comparison, compare
from harness.analysis.gate import Rules
from harness.analysis.matching import match
from harness.errors import InputError, NoResultError, log
from harness.inputs.experiment_file import relative_path
from harness.jobs.comparing import save_comparison
from harness.jobs.improving.costing import check_budget, funds_of
from harness.jobs.improving.planning import ImproveOptions, PlannedSearch, plan_search
from harness.jobs.planning import PlannedRun
from harness.jobs.running import complete, connect, open_cache
from harness.language import tr
from harness.model.types import Model
from harness.output.html.search import write_search_report
from harness.output.wording import search as search_words
from harness.run.budget import Budget, Purse
from harness.run.cost import spending
from harness.run.disk import keep_out_of_git, locked
from harness.run.evaluation import Progress
from harness.run.folder import read_run
from harness.run.info import HoldoutUse
from harness.run.store import COMPARISONS, Store
from harness.run.types import Run
from harness.search.funds import Funds
from harness.search.journal import Role, mark_of
from harness.search.loop import Found, Search
from harness.search.respondents import Respondents
from harness.search.result import Improvement, gain_needed


def improve(
    path: str | Path,
    output: str | Path,
    *,
    runs_dir: str | Path | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Improvement:
    """Searches for a better template, writes it to `output`, and judges it on held-out posts.

    The options are editor, holdout, edit, requests, max_growth, prompt, provider, model, settings and fresh.
    `model` and `editor` can each be a function from chat messages to the reply's text.
    Raises InputError before any request, or NoResultError, after which the same call goes on where it stopped.
    """
    store = Store(runs_dir)
    return carry_out(plan_search(Path(path), Path(output), ImproveOptions(**options), store), store, progress)


def carry_out(planned: PlannedSearch, store: Store, progress: Progress | None) -> Improvement:
    info, funds = planned.before.info, funds_of(planned)
    as_editor = {
        "experiment": info.experiment.model_copy(update={"model": planned.editor}),
        "experiment_file": relative_path(planned.editor_file, store.folder),
    }
    models: dict[Role, Model] = {
        "classifier": connect(info, store.folder, planned.before.function),
        "editor": connect(info.model_copy(update=as_editor), store.folder, planned.editor_function),
    }
    check_budget(planned, funds, store)
    again = tr("Every reply so far is stored. The same `harness improve` command goes on from there.")
    with planned.journal.opened():
        try:
            found = _search(planned, models, funds, store, progress)
            judged = found.best and _judge(planned, found.best.template, models["classifier"], funds, store, progress)
        except KeyboardInterrupt:
            log.info(again)
            raise
        except NoResultError as error:
            raise NoResultError(str(error) + "\n" + again) from error.__cause__
        result = _result(planned, found, judged or None, funds, store)
        write_search_report(result, save_comparison(judged, store, None) if judged else None)
        if found.best:
            _deliver(found.best.template, planned.output)
        # A search that the budget cut short of any candidate goes on once the budget is raised.
        if found.best or found.stop != "budget":
            planned.journal.finish()
    return result


def _search(
    planned: PlannedSearch, models: dict[Role, Model], funds: Funds, store: Store, progress: Progress | None
) -> Found:
    experiment, journal = planned.setup.experiment, planned.journal
    log.info(search_words.opening(len(planned.posts), len(planned.before.items), resumed=bool(journal.lines)))
    with closing(open_cache(planned.before.info, store)) as cache:
        checks, requests = planned.checks, planned.requests
        respondents = Respondents(
            experiment, planned.editor, models, checks.prompt, journal, funds, cache, progress, requests
        )
        search = Search(
            planned.subject,
            checks,
            experiment.gate,
            planned.posts,
            respondents.classify,
            respondents.edit,
            requests,
            journal.number,
        )
        return search.run(on_kept=lambda candidate: log.info(search_words.kept_sentence(candidate)))


def _judge(
    planned: PlannedSearch, template: str, model: Model, funds: Funds, store: Store, progress: Progress | None
) -> Comparison:
    """The use is recorded before the first request, so that stopping at a bad sign does not take it back."""
    name = f"{planned.journal.folder.name}-{mark_of(template)}"
    use = planned.uses.record(name)
    runs: list[Run] = []
    for side, each in {"before": planned.before, "after": planned.after(template, store)}.items():
        holdout = HoldoutUse(use=use, alpha=planned.alpha(use))
        run = _stored(replace(each, info=each.info.model_copy(update={"holdout": holdout})), side, name, store)
        spent = funds.spent("classifier") + funds.spent("editor") + sum(spending(r).spent or 0 for r in (*runs, run))
        tariff = funds.tariffs["classifier"]
        budget = Budget(Purse(funds.limit, spent), tariff) if funds.limit and tariff else None
        with locked(run.folder):
            runs.append(complete(run, each.plan, model, store, progress, budget).run)
    return compare(match(*runs), runs[1].gate)


def _stored(planned: PlannedRun, side: str, search: str, store: Store) -> Run:
    """A new run, or the one that an interruption left."""
    info = planned.info
    assert info.holdout is not None
    settings = info.experiment.model_dump(mode="json", exclude={"model"})
    mark = mark_of(search, info.templates, settings, planned.items)[:4]
    name = f"{info.experiment.name[:40]}-holdout{info.holdout.use}-{side}-{mark}"
    if (store.folder / name).exists():
        return read_run(store.folder / name)
    return store.create(info.model_copy(update={"run": name}), planned.items)


def _result(planned: PlannedSearch, found: Found, judged: Comparison | None, funds: Funds, store: Store) -> Improvement:
    holdout = judged.runs.b.info.holdout if judged else None
    needed = None
    if judged and judged.verdict == "no_clear_change":
        needed = gain_needed(*judged.runs.answers, Rules.of_comparison(judged.runs.b.gate))
    paid = [line for line in planned.journal.lines if line.paid and line.reply.is_billed]
    passes = [each.spent for each in judged.runs.spending] if judged else []
    bills = [funds.spent("classifier"), funds.spent("editor"), *passes]
    is_known = funds.currency and None not in bills and all(line.reply.usage for line in paid)
    return Improvement(
        experiment=planned.setup.experiment.name,
        edited=planned.role,
        first_template=planned.subject.template,
        found=found,
        posts=len(planned.posts),
        held_out=len(planned.before.items),
        prompt=planned.output if judged else None,
        holdout=judged,
        use=holdout.use if holdout else None,
        gain_needed=needed,
        paid_requests=sum(line.role == "classifier" for line in paid),
        spent=sum(filter(None, bills), 0.0) if is_known else None,
        currency=funds.currency,
        findings=planned.findings,
        report=keep_out_of_git(store.folder / COMPARISONS) / f"search-{planned.journal.folder.name}.html",
    )


def _deliver(template: str, output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    try:
        with output.open("xb") as file:
            file.write(template.encode())
    except FileExistsError:
        raise InputError(
            tr(
                "{path} appeared during the search, and is never overwritten. Run the same command with another -o: "
                "the replies are stored.",
                path=output,
            )
        ) from None
