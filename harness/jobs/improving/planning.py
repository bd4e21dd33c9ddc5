"""Everything that `improve` reads and checks before its first request. The held-out posts are sealed here."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.analysis.findings import Finding
from harness.analysis.gate import Rules, require_measurable
from harness.analysis.holdout import split_holdout, without_copies
from harness.analysis.shuffling import shuffled
from harness.errors import InputError
from harness.inputs.dataset import Dataset, Item
from harness.inputs.experiment import Experiment, Gate, ModelSettings
from harness.inputs.experiment_file import model_of_experiment, relative_path
from harness.inputs.providers import BUILTIN
from harness.jobs.planning import PlannedRun, RunOptions, Setup, dataset_of, plan_run, set_up
from harness.language import tr
from harness.model.function import Function
from harness.run.info import prompt_of
from harness.run.store import Store
from harness.scoring.copies import copy_key
from harness.scoring.permutation import PERMUTATIONS
from harness.search.briefing import Subject, subject_of
from harness.search.checks import GROWTH, Checks, is_quoted, letters
from harness.search.holdout_uses import HoldoutUses, alpha_of_use
from harness.search.journal import Journal, mark_of
from harness.search.loop import REQUESTS_PER_POST, posts_for
from harness.search.result import CopiesNotSearched, ExamplesNotHeld, FewerPostsSearched
from harness.text import listing

_HELD_OUT = 0.4
# These shape an answer of one label, and would cut off or garble a template.
_FORM_OF_ANSWER = (
    *("response_format", "stop", "n", "seed", "logprobs", "top_logprobs", "logit_bias", "tools", "tool_choice"),
    *("guided_choice", "guided_regex", "guided_json", "structured_outputs", "grammar", "json_schema", "format"),
)
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_ROOM_FOR_A_TEMPLATE = 200


@dataclass(frozen=True)
class ImproveOptions:
    """The command line's options, under the same names."""

    editor: str | Path | Function | None = None
    holdout: str | Path | None = None
    edit: str | None = None
    requests: int | None = None
    max_growth: int = GROWTH
    prompt: str | Path | None = None
    provider: str | None = None
    model: str | Function | None = None
    settings: Iterable[str] = ()
    fresh: bool = False


@dataclass(frozen=True)
class PlannedSearch:
    setup: Setup
    output: Path
    role: str
    """`prompt` or `system`: the experiment's key for the template under edit."""
    subject: Subject
    checks: Checks
    posts: list[Item]
    requests: int
    editor: ModelSettings
    editor_file: Path
    editor_function: Function | None
    sealed: Dataset
    before: PlannedRun
    """The starting prompt on the held-out posts."""
    journal: Journal
    uses: HoldoutUses
    findings: list[Finding]

    @property
    def output_name(self) -> str:
        """As the experiment would name it."""
        return relative_path(self.output, self.setup.path.parent)

    def alpha(self, use: int) -> float:
        return alpha_of_use(Rules.of_comparison(self.setup.experiment.gate).alpha, use)

    def after(self, template: str, store: Store) -> PlannedRun:
        """The template on the held-out posts, under the name of the file that it will be written to."""
        name = self.output_name
        experiment = self.before.info.experiment.model_copy(update={self.role: name})
        templates = {**self.setup.templates, name: template}
        if self.subject.edited not in (experiment.prompt, experiment.system):
            del templates[self.subject.edited]
        setup = replace(self.setup, experiment=experiment, templates=templates, prompt=prompt_of(experiment, templates))
        return _held_out_run(setup, self.sealed, self.before.items, store)


def plan_search(path: Path, output: Path, options: ImproveOptions, store: Store) -> PlannedSearch:
    if (options.requests is not None and options.requests < 1) or options.max_growth < 0:
        raise InputError(tr("--requests must be at least 1, and --max-growth at least 0."))
    shared = {name: getattr(options, name) for name in ("prompt", "provider", "model", "settings", "fresh")}
    setup = set_up(path, RunOptions(**shared))
    experiment = setup.experiment
    role, subject = subject_of(experiment, setup.templates, options.edit)
    _check_output(output, setup, subject)
    chosen = options.editor or (options.model if callable(options.model) else None)
    editor, editor_file = _editor(setup, chosen)

    judging, sealed, held, rest, findings = _seal(setup, options.holdout)
    requests = options.requests or REQUESTS_PER_POST * len(rest)
    posts = shuffled(rest)[: posts_for(requests)]
    if len(posts) < len(rest):
        findings.append(FewerPostsSearched(len(posts), len(rest)))
    assert experiment.prompt is not None and experiment.model is not None
    for post in posts:
        setup.prompt.render(post)
    checks = Checks(subject, experiment.prompt, experiment.system, posts, options.max_growth)
    before = _held_out_run(replace(setup, experiment=judging), sealed, held, store)

    # What may change while a search stands interrupted, such as the budget or the address, is no part of its mark.
    models = [(model.name, model.params) for model in (experiment.model, editor)]
    mark = mark_of(setup.templates, role, models, shuffled(rest), sorted(post.key for post in held))
    planned = PlannedSearch(
        setup=setup,
        output=output,
        role=role,
        subject=subject,
        checks=checks,
        posts=posts,
        requests=requests,
        editor=editor,
        editor_file=editor_file,
        editor_function=chosen if callable(chosen) else None,
        sealed=sealed,
        before=before,
        journal=Journal(store.folder, mark),
        uses=HoldoutUses(store.folder, held),
        findings=findings,
    )
    if planned.alpha(use := planned.uses.next_use()) < 2 / (PERMUTATIONS + 1):
        raise InputError(
            tr(
                "These held-out posts have judged {uses} prompts, and at the alpha that is left, {alpha:.2g}, no gain "
                "could count. Label new posts, and give them with --holdout FILE.",
                uses=use - 1,
                alpha=planned.alpha(use),
            )
        )
    return planned


def _held_out_run(setup: Setup, dataset: Dataset, held: Sequence[Item], store: Store) -> PlannedRun:
    planned = plan_run(setup, replace(dataset, items=held), store)
    # The run says that it has only some of the file's posts, so that it never passes for a run on all.
    facts = planned.info.dataset.model_copy(update={"posts": len(dataset.items)})
    return replace(planned, info=planned.info.model_copy(update={"dataset": facts}))


def _seal(setup: Setup, file: str | Path | None) -> tuple[Experiment, Dataset, list[Item], list[Item], list[Finding]]:
    """The experiment and the dataset of the held-out runs, their posts, the posts to search on, and what to note."""
    experiment, columns = setup.experiment, setup.prompt.columns()
    dataset = sealed = dataset_of(experiment, setup.path, columns)
    if file is None:
        rest, held, copies = split_holdout(dataset.items, round(_HELD_OUT * len(dataset.items)))
        chosen = {post.id for post in held}
        held = [post for post in dataset.items if post.id in chosen]
    else:
        assert experiment.dataset is not None
        elsewhere = {"path": relative_path(Path(file), setup.path.parent), "sheet": None, "encoding": None}
        experiment = experiment.model_copy(update={"dataset": experiment.dataset.model_copy(update=elsewhere)})
        sealed = dataset_of(experiment, setup.path, columns)
        held = list(sealed.items)
        rest, copies = map(list, without_copies(dataset.items, held))

    # The editor reads the prompt, so a post that stands in it as an example can't be held out.
    fixed = letters("\n".join(setup.templates.values()))
    unseen = [post for post in held if not is_quoted(copy_key(post.text), fixed) and not is_quoted(post.text, fixed)]
    findings: list[Finding] = [CopiesNotSearched(len(copies))] if copies else []
    if len(unseen) < len(held):
        findings.append(ExamplesNotHeld(len(held) - len(unseen)))
    if not rest or not unseen:
        raise InputError(
            tr(
                "That leaves {rest:,} posts to search on and {held:,} held out, and both are needed. Label more, "
                "and give --holdout only posts that the dataset lacks.",
                rest=len(rest),
                held=len(unseen),
            )
        )
    _require_gated_labels(experiment.gate, unseen, dataset.items)
    return experiment, sealed, unseen, rest, findings


def _require_gated_labels(gate: Gate, held: Sequence[Item], dataset: Sequence[Item]) -> None:
    """A rare label can be in the dataset and yet miss the held-out posts, on which alone the gate is measured."""
    require_measurable(gate, [*dataset, *held])
    try:
        require_measurable(gate, held)
    except InputError:
        lacking = sorted({post.gold or "" for post in dataset} - {post.gold for post in held})
        raise InputError(
            tr(
                "The gate names a label that the held-out posts lack, so it can't be measured on them. They have no "
                "post of: {labels}. Give --holdout a file that has some, or take that label out of the gate.",
                labels=listing(lacking),
            )
        ) from None


def _check_output(output: Path, setup: Setup, subject: Subject) -> None:
    if os.path.lexists(output):
        raise InputError(tr("{path} already exists, and is never overwritten. Choose another -o.", path=output))
    folder = next(parent for parent in output.absolute().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(tr("Can't write {path}: {folder} is no folder, or is read-only.", path=output, folder=folder))
    home = (setup.path.parent / subject.edited).parent
    if subject.has_includes and output.parent.resolve() != home.resolve():
        raise InputError(
            tr(
                "{name} includes other files, which the new template would not find. Give -o a name in {folder}.",
                name=subject.edited,
                folder=home,
            )
        )


def _editor(setup: Setup, named: str | Path | Function | None) -> tuple[ModelSettings, Path]:
    """Its settings, and the experiment file beside which its key may lie."""
    own = setup.experiment.model
    assert own is not None
    if callable(named):
        return ModelSettings(name=getattr(named, "__name__", type(named).__name__)), setup.path
    path = Path(named or "")
    if named and (path.is_file() or path.suffix.lower() in (".yaml", ".yml")):
        if (other := model_of_experiment(path)) is None:
            raise InputError(tr("{path} has no model to serve as the editor.", path=path))
        editor = other.resolved()
        too_short = [name for name in _TOKEN_LIMITS if _is_below(editor.params, name, _ROOM_FOR_A_TEMPLATE)]
        dropped = (*_FORM_OF_ANSWER, *too_short)
    else:
        path, editor = setup.path, own.model_copy(update={"name": str(named or own.name)})
        dropped = (*_FORM_OF_ANSWER, *_TOKEN_LIMITS, "temperature")
    if editor.is_function:
        raise InputError(tr("Beside a model that is a function, the editor is a function or an experiment file."))
    if editor.provider == BUILTIN:
        raise InputError(
            tr("builtin is no LLM, and can't edit a prompt. Give --editor an experiment file whose model is one.")
        )
    if (own.budget or editor.budget) and not editor.price:
        raise InputError(tr("The budget covers the editor too: add {name} to model.prices.", name=editor.name))
    if own.budget and own.price and editor.price and editor.price.currency != own.price.currency:
        raise InputError(
            tr("The budget covers the editor too, so give its prices in {currency}.", currency=own.price.currency)
        )
    params = {name: value for name, value in editor.params.items() if name not in dropped}
    return editor.model_copy(update={"params": params, "constrain": False}), path


def _is_below(params: Mapping[str, object], name: str, least: int) -> bool:
    return isinstance(value := params.get(name), int) and value < least
