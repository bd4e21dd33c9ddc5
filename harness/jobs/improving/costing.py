"""What a search would cost: for `--dry-run`, and against the budget."""

from collections.abc import Sequence
from contextlib import closing

from harness.errors import InputError
from harness.inputs.dataset import Item
from harness.jobs.improving.planning import PlannedSearch
from harness.jobs.running import dry_run as estimate_run
from harness.jobs.running import open_cache
from harness.language import tr
from harness.model.types import Request, chat
from harness.output.wording import figures
from harness.run.plan import Plan, request_for
from harness.run.store import Store
from harness.search.briefing import MISTAKES_SHOWN, RIGHT_SHOWN, briefing
from harness.search.funds import Funds, Judging
from harness.search.loop import most_edits
from harness.search.result import SearchEstimate

_POSTS_TO_GUESS_BY = 100


def dry_run(planned: PlannedSearch, store: Store) -> SearchEstimate:
    funds, use, edits = funds_of(planned), planned.uses.next_use(), most_edits(planned.requests)
    first_pass = _first_pass(planned, store)
    stored = sum(role == "classifier" and key is not None for role, key in planned.journal.replies)
    cached = min(max(len(planned.posts) - len(first_pass), stored), planned.requests)
    each = funds.expected(_requests(planned, planned.subject.template, planned.posts)) / len(planned.posts)
    text = briefing(planned.subject, planned.subject.template, [], planned.posts[: MISTAKES_SHOWN + RIGHT_SHOWN])
    editing = edits * funds.expected_of_editor([Request("", chat(None, text), {})], planned.subject.template)
    held = estimate_run(planned.before, store)
    cost = each * (planned.requests - cached) + editing + funds.expected_of_judging(planned.subject.template)
    return SearchEstimate(
        edited=planned.role,
        search_items=len(planned.posts),
        holdout_items=len(planned.before.items),
        holdout_use=use,
        alpha=planned.alpha(use),
        requests=planned.requests,
        cached=cached,
        editor_requests=edits,
        holdout_requests=2 * held.requests + held.cached,
        cost=cost if funds.currency else None,
        currency=funds.currency,
        budget=funds.limit,
        findings=planned.findings,
    )


def funds_of(planned: PlannedSearch) -> Funds:
    experiment, held = planned.setup.experiment, planned.before.items
    some = held[:: len(held) // _POSTS_TO_GUESS_BY + 1]

    def judging(template: str) -> Judging:
        both = _requests(planned, planned.subject.template, some) + _requests(planned, template, some)
        return Judging(both, 2 * len(held) * experiment.repeats)

    assert experiment.model is not None
    return Funds(experiment.model, planned.editor, planned.journal, judging)


def check_budget(planned: PlannedSearch, funds: Funds, store: Store) -> None:
    if not funds.limit or planned.journal.lines:
        return
    left = funds.left(planned.subject.template)
    if (short := funds.expected(_first_pass(planned, store)) - left) > 0:
        raise InputError(
            tr(
                "The first pass and the held-out passes alone would cost about {cost}, which is over the budget. "
                "Raise it with --set model.budget=AMOUNT; --dry-run estimates the whole search.",
                cost=figures.money(funds.limit + short, funds.currency),
            )
        )


def _first_pass(planned: PlannedSearch, store: Store) -> list[Request]:
    """Its requests that the cache does not answer."""
    plan = Plan.make(planned.setup.experiment.model_copy(update={"repeats": 1}), planned.setup.prompt, planned.posts)
    cached = {}
    if store.has_cache():
        with closing(open_cache(planned.before.info, store)) as cache:
            cached = cache.find(plan.askers)
    return [plan.request(key) for key in plan.askers if key not in cached]


def _requests(planned: PlannedSearch, template: str, posts: Sequence[Item]) -> list[Request]:
    prompt = planned.checks.prompt(template)
    return [request_for(planned.setup.experiment, prompt, post) for post in posts]
