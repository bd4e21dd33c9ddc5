"""Whose fault a failure is, decided by evidence: seeded property tests on a simulated clock."""

import asyncio
import os
import random
import zlib
from collections import Counter

import pytest

from harness.errors import NoResultError
from harness.model.evidence.notices import Notices
from harness.model.types import Reply, Request
from tests.support.mock import completion, failure
from tests.support.project import LABELS
from tests.support.simulated_endpoint import simulate

SEEDS = range(int(os.environ.get("EVIDENCE_SEEDS", 40)))
USAGE = {"usage": {"prompt_tokens": 9, "completion_tokens": 1}}
STATUSES = [*range(400, 432), 451, 498, *range(500, 512), 520, 529, 599]


def names(count):
    return [f"post {n}" for n in range(count)]


def own_answer(post, unparsed=0.0):
    """What the model says, the same each time."""
    if not post:
        return "42"
    draw = zlib.crc32(post.encode())
    return "无法判断这条微博" if draw % 1000 < 1000 * unparsed else LABELS[draw % 6]


def any_failure(rng):
    status = rng.choice(STATUSES)
    return rng.choice(
        [
            failure(status, f"trouble {rng.random()}"),
            failure(status, "Content Exists Risk"),
            (status, b"<html>No</html>"),
            (200, {"error": {"code": status, "message": "upstream"}}),
            (200, {"choices": [{"finish_reason": "UNHEARD_OF"}]}),
            completion(rng.choice(["", " \n", None]), extra=USAGE),
        ]
    )


def notice(rng):
    letters = "".join(rng.choices("abcdefXYZ", k=10))
    return completion(f"Your quota is exhausted (request {letters}, retry in {rng.randrange(999)} s).", extra=USAGE)


class World:
    def __init__(self, seed, *, faults=None, notices=False):
        self.rng = rng = random.Random(seed)
        random.seed(seed)
        self.posts, self.most = names(rng.choice([12, 60, 250])), rng.choice([1, 8, 512])
        self.faults = rng.choice([0, 0.05, 0.2]) if faults is None else faults
        self.kinds = [any_failure(rng) for _ in range(rng.choice([1, 2, 30]))]
        doomed = rng.sample(self.posts, rng.choice([0, 1, 6]))
        self.always = {post: rng.choice([any_failure(rng), self.kinds[0]]) for post in doomed}
        self.unparsed, self.spread, self.decides_late = rng.choice([0, 0.1]), rng.choice([0, 1]), rng.random() < 0.5
        self.notices_from = rng.randrange(len(self.posts)) if notices else None
        self.served = self.billed = 0

    async def respond(self, post):
        response = None if self.decides_late else self.decide(post)
        await asyncio.sleep(self.rng.lognormvariate(0, self.spread))
        response = response or self.decide(post)
        self.billed += "usage" in response[1] if isinstance(response[1], dict) else 0
        return response

    def decide(self, post):
        self.served += 1
        if self.rng.random() < self.faults:
            return self.rng.choice(self.kinds)
        if self.notices_from is not None and self.served > self.notices_from:
            return notice(self.rng)
        return self.always.get(post) or completion(own_answer(post, self.unparsed), extra=USAGE)

    def check(self, replies):
        for post, (outcome, text) in replies.items():
            if post in self.always:
                is_empty = "model" in self.always[post][1] if isinstance(self.always[post][1], dict) else False
                assert (outcome, text.strip()) == ("answered" if is_empty else "refused", ""), post
            else:
                assert (outcome, text) == ("answered", own_answer(post, self.unparsed)), post


@pytest.mark.parametrize("notices", [False, True])
def test_every_outcome_is_the_clean_one_or_none_and_a_healthy_resume_finishes(notices):
    stopped = 0
    for seed in SEEDS:
        world = World(seed, notices=notices)
        first = simulate(world.posts, world.respond, most=world.most)
        assert first.error is None or isinstance(first.error, NoResultError), (seed, first.error)
        world.check(first.replies)
        if first.error is None:
            assert first.replies.keys() == set(world.posts), seed
            assert first.billed == world.billed, seed
        stopped += first.error is not None
        world.faults, world.notices_from = 0, None
        answered = [post for post, (_, text) in first.replies.items() if text in LABELS]
        rest = [post for post in world.posts if post not in first.replies]
        second = simulate(rest, world.respond, most=world.most, answered=answered)
        assert second.error is None and second.replies.keys() == set(rest), (seed, second.error)
        world.check(second.replies)
    # Passing faults and posts that always fail are no reason to stop.
    assert stopped == len(SEEDS) if notices else stopped <= len(SEEDS) // 100


@pytest.mark.parametrize("unparsed", [0, 0.05, 0.3, 1])
def test_a_healthy_run_sends_at_most_two_percent_more(unparsed):
    async def respond(post):
        await asyncio.sleep(random.lognormvariate(0, 0.5))
        return completion(own_answer(post, unparsed))

    for seed in range(5):
        random.seed(seed)
        result = simulate(names(500), respond, most=256)
        assert len(result.replies) == 500 <= len(result.sent) <= (510 if unparsed else 500)


def test_a_model_that_rambles_in_ever_new_words_is_scored():
    async def respond(post):
        await asyncio.sleep(1)
        return completion(" ".join("".join(random.choices("abcdefgh", k=5)) for _ in range(9)))

    result = simulate(names(500), respond)
    assert len(result.replies) == 500 <= len(result.sent) <= 510


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_scattered_unparsed_replies_are_not_asked_again_though_that_would_mend_them(share):
    for seed in range(10):
        random.seed(seed)
        unlucky, asked = set(random.sample(names(300), int(300 * share))), Counter()

        async def respond(post, unlucky=unlucky, asked=asked):
            asked[post] += 1
            is_unparsed = post in unlucky and asked[post] == 1
            await asyncio.sleep(0.5 if is_unparsed else 1)  # They are short, and so arrive together.
            return completion("不知道啊" if is_unparsed else own_answer(post))

        result = simulate(names(300), respond)
        assert {post for post, (_, text) in result.replies.items() if text == "不知道啊"} == unlucky


@pytest.mark.parametrize("text", ["Rate limit reached, try again in {} s", "额度已用完，请使用其他令牌 ({})"])
@pytest.mark.parametrize("length", [6, 30, 1000])
@pytest.mark.parametrize("most", [1, 64])
def test_a_notice_that_passes_or_holds_a_label_is_never_scored(text, length, most):
    served = Counter()

    async def respond(post):
        served["all"] += 1
        is_notice = 100 < served["all"] <= 100 + length
        await asyncio.sleep(1)
        return completion(text.format(served["all"]) if is_notice else own_answer(post))

    result = simulate(names(300), respond, most=most)
    assert all(reply == ("answered", own_answer(post)) for post, reply in result.replies.items())
    assert isinstance(result.error, NoResultError) or len(result.replies) == 300


@pytest.mark.parametrize("slots", [4, 1000])
@pytest.mark.parametrize("faults", [0, 0.1])
def test_neighbours_of_an_overlong_post_are_answered(slots, faults):
    for seed in range(5):
        random.seed(seed)
        overlong, running, free = set(random.sample(names(120), 6)), {}, []

        async def respond(post, overlong=overlong, running=running, free=free):
            free += [] if free else [asyncio.Semaphore(slots)]
            async with free[0]:
                running[ticket := object()] = post
                aborted = False
                for _ in range(4):
                    await asyncio.sleep(0.25)
                    aborted |= not overlong.isdisjoint(running.values())
                del running[ticket]
            is_bad = aborted or random.random() < faults
            return failure(400, "Context size has been exceeded") if is_bad else completion(own_answer(post))

        result = simulate(names(120), respond)
        assert {post for post, (outcome, _) in result.replies.items() if outcome == "refused"} == overlong
        assert len(result.replies) == 120


@pytest.mark.parametrize("period", [2, 3, 5])
def test_a_fault_that_comes_like_clockwork_convicts_no_post(period):
    for seed in range(10):
        random.seed(seed)
        served = Counter()

        async def respond(post, served=served):
            served["all"] += 1
            is_fault = served["all"] % period == 0
            await asyncio.sleep(1)
            return failure(400, "upstream error") if is_fault else completion(own_answer(post))

        result = simulate(names(40), respond, most=1 + seed % 2 * 7)
        assert result.replies == {post: ("answered", own_answer(post)) for post in names(40)}


@pytest.mark.parametrize("first", [1, 30, 150])
def test_posts_that_fail_at_the_start_block_no_run(first):
    async def respond(post):
        await asyncio.sleep(1)
        return failure(418, "No") if post in names(first) else completion(own_answer(post))

    result = simulate(names(300), respond)
    assert Counter(outcome for outcome, _ in result.replies.values()) == {"refused": first, "answered": 300 - first}


def test_a_few_moderated_posts_cost_a_few_requests():
    async def respond(post):
        await asyncio.sleep(1)
        return failure(400, "Content Exists Risk") if post in names(500)[7::200] else completion(own_answer(post))

    result = simulate(names(500), respond)
    assert len(result.replies) == 500 < len(result.sent) <= 510


@pytest.mark.parametrize(("seconds", "completes"), [(20, True), (120, True), (280, True), (400, False)])
@pytest.mark.parametrize("status", [502, 503])
def test_an_endpoint_that_was_answering_gets_five_minutes(seconds, completes, status):
    async def respond(post):
        is_down = 3 < asyncio.get_running_loop().time() < 3 + seconds
        await asyncio.sleep(1)
        return failure(status, "Bad gateway") if is_down else completion(own_answer(post))

    result = simulate(names(500), respond)
    assert all(outcome == "answered" for outcome, _ in result.replies.values())
    assert (result.error is None, len(result.replies) == 500) == (completes, completes)
    assert len(result.sent) < 500 + 64 + 50


def test_a_pool_in_which_most_keys_are_used_up_stops_the_run():
    async def respond(post):
        await asyncio.sleep(1)
        return notice(random) if random.random() < 0.7 else completion(own_answer(post))

    for seed in range(10):
        random.seed(seed)
        assert "quota is exhausted" in str(simulate(names(300), respond).error)


def test_an_answer_that_was_already_under_way_clears_no_notice():
    released = []
    notices = Notices(lambda request, reply: released.append(reply.text))
    request, label = Request("m", [], {}), Reply("answered", LABELS[0])
    notices.add(request, Reply("answered", "Your quota is exhausted."), None, number=1, sent=2)
    notices.add(request, label, label.text, number=2, sent=2)
    assert released == [label.text]
    notices.add(request, label, label.text, number=3, sent=3)
    assert released == [label.text, "Your quota is exhausted.", label.text]
